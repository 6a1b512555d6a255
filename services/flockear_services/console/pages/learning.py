"""The model in service, and the buttons that adapt it and roll it back."""

import io
import subprocess
import sys
import threading

import msgspec
from flask import Blueprint, Response, abort, redirect, render_template, send_file, url_for
from flask.typing import ResponseReturnValue

from flockear.recognition.model import Model
from flockear_services.console import history
from flockear_services.console.context import NUMBER, current
from flockear_services.console.reviews import count_reviews
from flockear_services.console.sounds import find_sound, latest_model
from flockear_services.runtime.service import log
from flockear_services.streaming.heads import adapted

ADAPT_TIMEOUT_S = 300  # it takes seconds
MAX_DOUBTED = 12  # reviews that are offered for a second listen

pages = Blueprint("learning", __name__)
_adapting = threading.Lock()


@pages.get("/model")
def model() -> str:
    console = current()
    verdicts, nights = count_reviews(console.folder)
    attempts = history.recent(console.folder)
    doubted = attempts[0].outcome.doubted[:MAX_DOUBTED] if attempts else []
    return render_template(
        "model.html",
        base=console.model,
        name=_in_service().name,
        standing=history.standing(console.folder, console.model),
        attempts=attempts,
        doubted=[row for sound in doubted if (row := find_sound(console.folder, sound))],
        heard_with=latest_model(console.folder),
        verdicts=verdicts,
        nights=nights,
    )


@pages.post("/model/adapt")
def adapt() -> ResponseReturnValue:
    """In a process of its own, which leaves the pages quick and takes the simulator's memory with it."""
    console = current()
    flags = ["--console-data", str(console.folder.path)]
    if console.model_path:
        flags += ["--model", str(console.model_path)]
    command = [sys.executable, "-P", "-c", "from flockear_services.cli.main import main; main()", "adapt", *flags]
    if not _adapting.acquire(blocking=False):
        abort(409, "The model is being adapted already. Reload this page in a moment.")
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=ADAPT_TIMEOUT_S, check=False)
    finally:
        _adapting.release()
    if done.returncode:
        log.error("adaptation failed", status=done.returncode, output=done.stderr)
        abort(500, f"Adapting failed, and the model in service stays. {done.stderr.strip().rpartition(chr(10))[2]}")
    return redirect(url_for(".model"), 303)


@pages.post(f"/model/<{NUMBER}:attempt_id>/rollback")
def roll_back(attempt_id: int) -> ResponseReturnValue:
    history.roll_back(current().folder, attempt_id)
    return redirect(url_for(".model"), 303)


@pages.get("/model/farm.model")
def bundle() -> Response:
    data = io.BytesIO(msgspec.msgpack.encode(_in_service().bundle))
    return send_file(data, "application/octet-stream", as_attachment=True, download_name="farm.model")


def _in_service() -> Model:
    console = current()
    return adapted(console.model, history.head_in_service(console.folder, console.model))

"""The model in service, and the buttons that adapt it and roll it back."""

import io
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

MAX_DOUBTED = 12  # reviews that are offered for a second listen

pages = Blueprint("learning", __name__)
_adapting = threading.Lock()


@pages.get("/model")
def model() -> str:
    console = current()
    verdicts, nights = count_reviews(console.folder)
    attempts, standing = history.recent(console.folder), history.standing(console.folder, console.model)
    doubted = attempts[0].outcome.doubted[:MAX_DOUBTED] if attempts else []
    return render_template(
        "model.html",
        base=console.model,
        name=_in_service().name,
        standing=standing,
        refitting=history.needs_refit(console.folder, console.model),
        attempts=attempts if standing in (None, *attempts) else [*attempts, standing],
        doubted=[row for sound in doubted if (row := find_sound(console.folder, sound))],
        heard_with=latest_model(console.folder),
        verdicts=verdicts,
        nights=nights,
    )


@pages.post("/model/adapt")
def adapt() -> ResponseReturnValue:
    # The simulator and the solver stay out of a console that never adapts.
    from flockear_services.console.adapting import adapt_to_reviews

    if not _adapting.acquire(blocking=False):
        abort(409, "The model is being adapted already. Reload this page in a moment.")
    try:
        adapt_to_reviews(current().folder, current().model)
    except Exception as error:
        log.exception("adaptation failed")
        abort(500, f"Adapting failed, and the model in service stays. {error}")
    finally:
        _adapting.release()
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

"""The review queue, and each sound's picture, audio and verdict."""

import contextlib
import io
import re
from collections.abc import Mapping

from flask import Blueprint, Response, abort, redirect, render_template, request, send_file, session
from flask.typing import ResponseReturnValue

from flockear.audio import Audio
from flockear.errors import OutageError
from flockear.messages import LABELS
from flockear.report.clips import spectrogram_png, wav_bytes
from flockear_services.console import reviews
from flockear_services.console.context import NUMBER, current
from flockear_services.console.login import next_page
from flockear_services.console.sounds import find_sound, is_playable, read_clip

ANSWERS: dict[str, reviews.Verdict | None] = {"": None, "unsure": "unsure"} | {name: name for name in LABELS}
SYNCED_AT_ONCE = 50  # verdicts; the service sends the rest within seconds
GONE = "That sound is no longer stored."

pages = Blueprint("review", __name__)


def number_in(values: Mapping[str, str], key: str, default: int = 0) -> int:
    if not re.fullmatch(r"[0-9]{0,18}", text := values.get(key, "")):
        abort(400, f"`{key}` must be a whole number.")
    return int(text or default)


def try_sync() -> None:
    with contextlib.suppress(OutageError):
        reviews.sync_verdicts(current().folder, current().store, SYNCED_AT_ONCE)


@pages.get("/review")
def queue() -> str:
    """`last` is the sound that was just judged, and `again` one whose verdict was just taken back."""
    folder = current().folder
    last, again = (find_sound(folder, number_in(request.args, key)) for key in ("last", "again"))
    verdicts, nights = reviews.count_reviews(folder)
    sound = again if again and not again["verdict"] else current().offers.next_for(session["token"], folder)
    return render_template("review.html", sound=sound, last=last, verdicts=verdicts, nights=nights)


@pages.post(f"/sounds/<{NUMBER}:sound_id>")
def judge(sound_id: int) -> ResponseReturnValue:
    if request.form["verdict"] not in ANSWERS:
        abort(400, "The verdict must be cough, normal, noise or unsure.")
    folder, seen = current().folder, request.form.get("seen") or None
    if not reviews.set_verdict(folder, sound_id, ANSWERS[request.form["verdict"]], seen=seen):
        sound = find_sound(folder, sound_id) or abort(404, GONE)
        abort(409, f"This sound has just had another answer: {reviews.SAID[sound['verdict']]}.")
    try_sync()
    return redirect(next_page(), 303)


@pages.get(f"/sounds/<{NUMBER}:sound_id>.png")
def picture(sound_id: int) -> Response:
    return Response(spectrogram_png(_audio(sound_id)), mimetype="image/png")


@pages.get(f"/sounds/<{NUMBER}:sound_id>.wav")
def audio(sound_id: int) -> Response:
    """It answers requests for a range, without which Safari plays nothing."""
    return send_file(io.BytesIO(wav_bytes(_audio(sound_id))), "audio/wav", conditional=True)


def _audio(sound_id: int) -> Audio:
    clip = read_clip(current().folder, sound_id) if is_playable(current().folder, sound_id) else None
    return (clip or abort(404, GONE)).pcm.audio()[:, 0]

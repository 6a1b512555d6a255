"""Where messages go, what was sent, and the button that sends a test."""

import re
import time

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from flockear_services.console.context import current
from flockear_services.console.messages import outbox

SHOWN = 20  # messages

pages = Blueprint("messages", __name__)


@pages.get("/messages")
def show() -> str:
    console = current()
    routes = [outbox.route(console.folder, destination) for destination in console.destinations]
    latest = outbox.latest(console.folder, SHOWN)
    return render_template("messages.html", routes=routes, messages=latest, elsewhere=console.notified_elsewhere)


@pages.post("/messages/test")
def send_test() -> ResponseReturnValue:
    if not re.fullmatch(r"\w{1,40}", form := request.form["form"], re.ASCII):
        abort(400, "This page is out of date. Reload it, and try again.")
    body = "Someone pressed the test button. Messages about coughing and hearing will arrive like this one."
    outbox.post(
        current().folder, outbox.Message(f"test-{form}", time.time(), "info", "A test from FlockEar", body, "/messages")
    )
    return redirect(url_for(".show"), 303)

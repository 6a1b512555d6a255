"""The state of every microphone."""

from flask import Blueprint, render_template

from flockear_services.console import hearing
from flockear_services.console.context import current

pages = Blueprint("microphones", __name__)


@pages.get("/microphones")
def microphones() -> str:
    console = current()
    return render_template(
        "microphones.html", reports=hearing.array_reports(console, console.store.states()), kinds=hearing.KINDS
    )

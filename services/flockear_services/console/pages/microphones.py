"""The state of every microphone."""

from flask import Blueprint, render_template

from flockear_services.console import hearing
from flockear_services.console.context import current

pages = Blueprint("microphones", __name__)


@pages.get("/microphones")
def microphones() -> str:
    store = current().store
    return render_template(
        "microphones.html", reports=hearing.array_reports(store, store.states()), kinds=hearing.KINDS
    )

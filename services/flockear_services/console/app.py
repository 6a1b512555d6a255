"""The web application: its pages, its headers and its errors."""

import secrets
import sqlite3
import uuid
from datetime import datetime
from typing import Any

from flask import Flask, Response, g, render_template, request
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, CSRFProtect
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from flockear.audio import RATE
from flockear.errors import InputError, OutageError
from flockear.farm.cages import Cage
from flockear.outbreaks.spike import listed
from flockear.report.render import environment
from flockear_services.console import words
from flockear_services.console.context import Console
from flockear_services.console.flock.diary import KINDS, letter, sentence
from flockear_services.console.login import require_login
from flockear_services.console.pages import (
    api,
    cage,
    diary,
    exports,
    house,
    learning,
    messages,
    microphones,
    review,
    walk,
)
from flockear_services.console.reviews import REJECTIONS, SAID
from flockear_services.console.visits import FINDINGS, MAX_NOTE

MAX_REQUEST_BYTES = 16_384  # the largest form holds a visit's note
POLICY = (
    "default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; img-src 'self' data:; media-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def create_app(console: Console, password: str, *, api_token: str, https: bool = False) -> Flask:
    """With `https`, browsers send the login over nothing else."""
    app = Flask(__name__, static_folder=None)
    app.extensions["flockear"] = console
    app.config.update(
        API_TOKEN=api_token,
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
        SESSION_COOKIE_NAME="flockear",
        SESSION_COOKIE_SAMESITE="Lax",  # so that an alert's link needs no new login
        SESSION_COOKIE_SECURE=https,
        SESSION_REFRESH_EACH_REQUEST=False,
        WTF_CSRF_TIME_LIMIT=None,  # a page may stay open all shift; its token ends with the login
    )
    _use_templates(app, console)
    csrf = CSRFProtect()
    require_login(app, console.folder, password, csrf)
    csrf.init_app(app)
    for module in (walk, cage, house, diary, review, microphones, learning, messages, exports, api):
        app.register_blueprint(module.pages)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = POLICY.format(_nonce())
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["Cache-Control"] = "no-store"
        return response

    for kind in (HTTPException, InputError, OutageError, sqlite3.OperationalError):
        app.register_error_handler(kind, _explain)
    return app


def _nonce() -> str:
    return str(g.setdefault("nonce", secrets.token_urlsafe()))


def _use_templates(app: Flask, console: Console) -> None:
    def when(moment: datetime | float, form: str = "%d %b %H:%M") -> str:
        seconds = moment.timestamp() if isinstance(moment, datetime) else moment
        return (
            datetime.fromtimestamp(seconds, console.farm.timezone).strftime(form).removeprefix("0" * (form[1] == "d"))
        )

    shared = environment(__package__)
    options: dict[str, Any] = {"trim_blocks": True, "lstrip_blocks": True, "undefined": StrictUndefined}
    app.jinja_options = options | {"loader": shared.loader}
    app.jinja_env.filters.update(shared.filters, when=when, cage=Cage.parse)
    app.jinja_env.filters.update(letter=letter, listed=listed, sentence=sentence)
    app.jinja_env.filters.update(day=words.day, figure=words.figure, place=words.place, size=words.size)
    app.jinja_env.globals.update(
        nonce=_nonce,
        form_id=lambda: uuid.uuid4().hex,
        farm=console.farm,
        RATE=RATE,
        KINDS=KINDS,
        FINDINGS=FINDINGS,
        MAX_NOTE=MAX_NOTE,
        REJECTIONS=REJECTIONS,
        SAID=SAID,
    )


def _explain(error: Exception) -> ResponseReturnValue:
    if isinstance(error, CSRFError):
        status, title, text = 400, "Nothing was changed", "This page is out of date. Reload it, and try again."
    elif isinstance(error, HTTPException):
        status, title, text = error.code or 500, error.name, error.description or ""
    elif isinstance(error, InputError):
        status, title, text = 400, "That cannot be done", str(error)
    elif isinstance(error, OutageError):
        status, title, text = 503, "Counts are out of reach", f"Spikes cannot be shown, and there may be some. {error}"
    else:
        status, title, text = 503, "Nothing was saved", f"The console's data folder cannot be used: {error}."
    if request.path.startswith(api.PREFIX):
        return {"error": text}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return render_template("error.html", title=title, text=text), status

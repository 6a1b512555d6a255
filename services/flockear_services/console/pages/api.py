"""The vet's tables as JSON, for programs. A token opens these and nothing else, and they change nothing."""

import hmac
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from flask import Blueprint, Response, abort, current_app, request, send_file

from flockear_services.console.flock.tables import Row
from flockear_services.console.pages.exports import asked_table, written

PREFIX = "/api/"

pages = Blueprint("api", __name__, url_prefix=f"{PREFIX}v1")


@pages.before_request
def require_token() -> None:
    given = request.authorization and request.authorization.type == "bearer" and request.authorization.token
    if not given or not hmac.compare_digest(given.encode(errors="replace"), current_app.config["API_TOKEN"].encode()):
        abort(401, "Send the token as `Authorization: Bearer TOKEN`.")


@pages.get("/<name>")
def table(name: str) -> Response:
    return send_file(written(_json_text(*asked_table(name))), "application/json")


def _json_text(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[bytes]:
    """A list of objects, one a line."""
    yield b"["
    for number, row in enumerate(rows):
        yield (b",\n" if number else b"\n") + msgspec.json.encode(dict(zip(columns, row, strict=True)))
    yield b"\n]\n"

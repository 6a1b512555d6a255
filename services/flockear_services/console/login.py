"""One password guards every page but the login form. A login is a signed cookie that the database also knows."""

import hashlib
import hmac
import re
import secrets
import threading
import time
from collections import deque
from datetime import timedelta

from flask import Flask, abort, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFProtect

from flockear_services.console.folder import Folder
from flockear_services.runtime.service import log

LIFETIME = timedelta(days=30)  # nobody wants to type in a hen house
KEY_BYTES = 32
GUESSES, GUESS_WINDOW_S = 10, 60  # wrong passwords from one address
GUESSES_IN_ALL = 1000  # in that time, which also bounds what is remembered of them


def next_page() -> str:
    """Where the request asks to go on to, if that is a page of this console."""
    target = request.values.get("next", "")
    return target if re.fullmatch(r"/(?!/)[\w\-./?&=%#+:,~@]*", target, re.ASCII) else url_for("walk.home")


def require_login(app: Flask, folder: Folder, password: str, csrf: CSRFProtect) -> None:
    """Changing the password ends every login, for good."""
    key = folder.secret("session-key", KEY_BYTES).encode()

    def signed(text: str) -> bytes:
        return hmac.digest(key, text.encode(errors="replace"), "sha256")

    app.secret_key = signed(password)
    fingerprint = hashlib.scrypt(password.encode(errors="replace"), salt=key, n=2**14, r=8, p=1).hex()
    if (before := folder.recall("password")) != fingerprint:
        if before:
            folder.db.execute("DELETE FROM logins")
        folder.remember("password", fingerprint)
    app.permanent_session_lifetime = LIFETIME
    wrong: deque[tuple[float, str | None]] = deque()
    guessing = threading.Lock()

    def token_hash() -> str:
        return hashlib.sha256(session.get("token", "").encode()).hexdigest()

    def logged_in() -> bool:
        query = "SELECT 1 FROM logins WHERE token_hash = ? AND until_s > ?"
        return folder.db.execute(query, (token_hash(), time.time())).fetchone() is not None

    @app.before_request
    def guard() -> ResponseReturnValue | None:
        if request.endpoint == "login" or request.blueprint == "api" or logged_in():
            return None
        if request.method not in ("GET", "HEAD"):
            abort(401, "You are logged out, so nothing was changed. Log in, and try again.")
        return redirect(url_for("login", next=request.script_root + request.full_path.removesuffix("?")))

    # A token would tie the form to a cookie that another tab replaces. Whoever could forge it knows the one password.
    @app.route("/login", methods=["GET", "POST"])
    def login() -> ResponseReturnValue:
        def form(problem: str | None = None) -> str:
            return render_template("login.html", next=next_page(), problem=problem)

        if request.method != "POST":
            return redirect(next_page()) if logged_in() else form()
        with guessing:
            while wrong and wrong[0][0] < time.monotonic() - GUESS_WINDOW_S:
                wrong.popleft()
            if len(wrong) >= GUESSES_IN_ALL or sum(address == request.remote_addr for _, address in wrong) >= GUESSES:
                return form("Too many wrong passwords. Wait a minute."), 429
            if not hmac.compare_digest(signed(request.form.get("password", "").strip()), signed(password)):
                wrong.append((time.monotonic(), request.remote_addr))
                log.warning("wrong password", address=request.remote_addr)
                return form("That is not the password."), 401
        if logged_in():  # from another tab, whose forms must stay valid
            return redirect(next_page(), 303)
        session.clear()
        session.permanent, session["token"] = True, secrets.token_urlsafe(KEY_BYTES)
        with folder.db as db:
            db.execute("DELETE FROM logins WHERE until_s < ?", (time.time(),))
            db.execute("INSERT INTO logins VALUES (?, ?)", (token_hash(), time.time() + LIFETIME.total_seconds()))
        return redirect(next_page(), 303)

    csrf.exempt(login)

    @app.post("/logout")
    def logout() -> ResponseReturnValue:
        with folder.db as db:
            db.execute("DELETE FROM logins WHERE token_hash = ?", (token_hash(),))
        session.clear()
        return redirect(url_for("login"), 303)

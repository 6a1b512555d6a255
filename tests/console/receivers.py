"""A mail server and a webhook on loopback, which can go down and come back on the same port."""

import email
import email.policy
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from aiosmtpd.controller import Controller

from deploy.local.processes import LOOPBACK, free_port

SECRET = "s3cret-word"


class Receiver:
    """It is up while its `with` block runs. `got` holds the title and the body of each message."""

    def __init__(self):
        self.port, self.got = free_port(), []

    @property
    def ids(self):
        return [re.search(r"Id: (\S+)", body)[1] for _, body in self.got]


class Webhook(Receiver):
    status = 200

    @property
    def url(self):
        return f"json://{LOOPBACK}:{self.port}/hooks/{SECRET}"

    def __enter__(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if receiver.status == 200:
                    receiver.got.append((sent["title"], sent["message"]))
                self.send_response(receiver.status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = HTTPServer((LOOPBACK, self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class MailServer(Receiver):
    @property
    def url(self):
        return f"mailto://{LOOPBACK}:{self.port}?from=flockear@farm.example&to={SECRET}@farm.example&format=text"

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.got.append((mail["Subject"], mail.get_body(("plain",)).get_content()))
        return "250 OK"

    def __enter__(self):
        self._server = Controller(self, hostname=LOOPBACK, port=self.port, server_hostname="localhost")
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()

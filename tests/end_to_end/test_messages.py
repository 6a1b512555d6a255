"""Audio in at ingest, and a message out to a mail server and a webhook, with every service in its own process."""

import subprocess

from deploy.local.processes import FLOCKEAR, FlockEarService, free_port, http_get, wait_for
from deploy.local.stack import services
from tests.console.receivers import SECRET, MailServer, Webhook

SICK, URL = "h1/a1/R011-2", "https://farm.example"


def test_an_outbreak_reaches_both_though_each_is_down_for_a_while_and_the_sender_is_killed(tmp_path, service_env):
    subprocess.run([FLOCKEAR, "simulate", tmp_path, "--sick", SICK, "--seed", "5", "--minutes", "3"], check=True)
    mail, hook = MailServer(), Webhook()
    env = service_env | {"FLOCKEAR_FARM": str(tmp_path / "farm.yaml"), "FLOCKEAR_NOTIFY": f"{mail.url} {hook.url}"}
    flags = ("--web-port", str(free_port()), "--console-data", tmp_path / "console", "--console-url", URL)

    def opened(receiver):
        return [name for name in receiver.ids if name.endswith("-opened")]

    def waits_for(kind):
        lines = http_get(f"{console.url}/metrics").splitlines()
        return any("undelivered" in line and kind in line and not line.endswith(" 0.0") for line in lines)

    with (
        services(tmp_path, env),
        FlockEarService("console", tmp_path, env, *flags, "--digest-at", "off", "--log-level", "debug") as console,
        FlockEarService("ingest", tmp_path, env),
    ):
        wait_for(lambda: console.log.read_text().count("not delivered") >= 2, "both to have failed", 240)
        console.kill()
        with hook:
            console.start()
            wait_for(lambda: opened(hook) and not waits_for("JSON"), "the webhook")
        assert waits_for("E-Mail")
        assert console.stop() == 0
        with mail, hook:
            console.start()
            wait_for(lambda: opened(mail) and not waits_for("E-Mail"), "the mail")
    assert len(opened(hook)) == 1
    assert opened(mail) == opened(hook)
    for receiver in (mail, hook):
        assert any(SICK in title and f"{URL}/cages/{SICK}" in body for title, body in receiver.got)
    assert SECRET not in console.log.read_text()

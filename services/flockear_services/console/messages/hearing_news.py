"""One message for each lasting change in what a house can hear, and for hens in a house that is marked empty."""

import contextlib
import json
import time
from collections.abc import Set

from flockear.errors import OutageError
from flockear_services.console import hearing
from flockear_services.console.context import Console
from flockear_services.console.messages.outbox import Message, Tone, post
from flockear_services.counts.notices import Notices

SETTLE_S = 60  # that a change must last, so that a restart or one loud moment tells nobody
ALERTING = "alerting"
OUTAGES = {
    "redis": "The console cannot reach Redis, where coughs are counted.",
    "stalled": "The alerting service has stopped judging.",
}

Trouble = tuple[str, str]  # its kind, and the array that has it


class HearingNews:
    def __init__(self, console: Console) -> None:
        self._console, self._notices = console, Notices(console.store)
        self._changing: dict[str, dict[Trouble, float]] = {}  # by subject: what differs from what was told, and since

    def look(self, now_s: float) -> None:
        """While alerting is out, nothing is known of the houses, so nothing is said of them."""
        console = self._console
        try:
            states, outage = console.store.states(), "stalled" if hearing.is_stalled(console.store) else None
            reports = hearing.array_reports(console, states)
        except OutageError:
            outage = "redis"
        if (settled := self._settled(ALERTING, {(outage, "")} if outage else set(), now_s)) is not None:
            title = "FlockEar cannot see coughing" if settled else "FlockEar is judging coughs again"
            lines = [OUTAGES[kind] + " No spike can be raised until that is mended." for kind, _ in sorted(settled)]
            self._tell(ALERTING, settled, title, lines or ["Alerting works again."], "/")
        if outage:
            self._changing = {ALERTING: self._changing.get(ALERTING, {})}
            return
        for house in console.farm.houses:
            subject = f"hearing-{house.first_id}"
            troubles = hearing.troubles_of(report for report in reports if report.site.house is house)
            if (settled := self._settled(subject, troubles, now_s)) is not None:
                title = f"House {house.id} " + ("is not heard properly" if settled else "is heard properly again")
                lines = hearing.sentences(settled) or ["Every array is listening."]
                self._tell(subject, settled, title, lines, "/microphones")
            if (state := states.get(house.id)) and state.hens_heard:
                title = f"House {house.id} is marked empty, but hens are heard"
                body = "No spike is raised there. Enter their placement in the diary."
                name = f"hens-{house.first_id}-{state.hens_heard.timestamp():.0f}"
                post(console.folder, Message(name, time.time(), "failure", title, body, f"/houses/{house.id}/diary"))

    def _settled(self, subject: str, troubles: Set[Trouble], now_s: float) -> set[Trouble] | None:
        """The troubles to tell of, or None if nothing has changed for long enough.

        Each has its own clock, so that one which comes and goes holds up no other. Those that began at about the same
        time go into one message.
        """
        told = {(kind, array) for kind, array in json.loads(self._console.folder.recall(subject) or "[]")}
        before = self._changing.get(subject, {})
        changing = self._changing[subject] = {one: before.get(one, now_s) for one in told ^ set(troubles)}
        if now_s - min(changing.values(), default=now_s) < SETTLE_S:
            return None
        return told ^ {one for one, since_s in changing.items() if now_s - since_s >= SETTLE_S / 2}

    def _tell(self, subject: str, troubles: Set[Trouble], title: str, lines: list[str], path: str) -> None:
        state, changed_s = json.dumps(sorted(troubles)), int(time.time())
        with contextlib.suppress(OutageError):
            changed_s = self._notices.changed_s(subject, state)
        tone: Tone = "warning" if troubles else "success"
        post(self._console.folder, Message(f"{subject}-{changed_s}", time.time(), tone, title, "\n".join(lines), path))
        self._console.folder.remember(subject, state)
        self._changing[subject] = {}

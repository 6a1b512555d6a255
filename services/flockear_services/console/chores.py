"""What the console does by itself, over and over. A chore blocks, and may raise OutageError or a disk's error."""

import functools
import math
import time
from collections.abc import Callable
from datetime import UTC, datetime
from datetime import time as time_of_day

from flockear.outbreaks.hours import HOUR_S, moment_of
from flockear_services.console import reviews
from flockear_services.console.context import Console
from flockear_services.console.flock import chronicle, diary
from flockear_services.console.messages import incident_news, outbox
from flockear_services.console.messages.destinations import Destination
from flockear_services.console.messages.digest import post_digest
from flockear_services.console.messages.hearing_news import HearingNews
from flockear_services.console.screening import screen_some
from flockear_services.counts.notices import Notices
from flockear_services.runtime.service import log

LOOK_S, WATCH_S, COPY_S = 1, 3, 20  # between looks for what to pass on, looks at alerting, and copies of today
PAUSE_PER_CPU_S = 50  # so that copying a large farm's days takes at most a fiftieth of a core
RETRY_S = 10  # after a destination has failed
SCREEN_S = 0.2  # between batches of old clips, which leaves most of the core to the pages
SYNCED_AT_ONCE = 500  # verdicts

Chore = Callable[[], float]  # it returns the seconds to wait before it runs again


class Chores:
    def __init__(self, console: Console, *, url: str, digest_at: time_of_day | None) -> None:
        self._console, self._url, self._digest_at = console, url, digest_at
        self._hearing, self._resynced, self._thorough_s = HearingNews(console), False, -math.inf

    def all(self) -> list[Chore]:
        """Each needs a thread, so that a destination which hangs holds up nothing else."""
        deliveries = [functools.partial(self.deliver, destination) for destination in self._console.destinations]
        return [self.sync_verdicts, self.watch, self.copy_days, self.send_digest, self.screen_clips, *deliveries]

    def sync_verdicts(self) -> float:
        folder = self._console.folder
        if not self._resynced:
            reviews.resync_rejections(folder)
            self._resynced = True
        return 0 if reviews.sync_verdicts(folder, self._console.store, SYNCED_AT_ONCE) else LOOK_S

    def watch(self) -> float:
        console = self._console
        self._hearing.look(time.monotonic())
        diary.sync(console.folder, console.store)
        states = console.store.states()
        for house in console.farm.houses:
            if house.id in states:
                incident_news.follow(console, house, states[house.id])
        return WATCH_S

    def copy_days(self) -> float:
        """Up to the last hour that was heard, which for a recording need not be today's."""
        console, began_s = self._console, time.thread_time()
        states, thorough = console.store.states(), time.monotonic() - self._thorough_s > HOUR_S
        for house in console.farm.houses:
            if house.id in states and states[house.id].last_hour >= 0:
                last = moment_of((states[house.id].last_hour + 1) * HOUR_S - 1).astimezone(console.farm.timezone)
                chronicle.copy_days(console.folder, console.store, house, last.date(), thorough=thorough)
        if thorough:
            self._thorough_s = time.monotonic() if states else -math.inf
            return COPY_S
        return max(COPY_S, PAUSE_PER_CPU_S * (time.thread_time() - began_s))

    def send_digest(self) -> float:
        if self._digest_at:
            post_digest(self._console, self._digest_at, datetime.now(UTC))
        outbox.forget_old(self._console.folder)
        return COPY_S

    def screen_clips(self) -> float:
        return SCREEN_S if screen_some(self._console.folder) else HOUR_S

    def deliver(self, destination: Destination) -> float:
        taken = outbox.deliver(self._console.folder, Notices(self._console.store), destination, self._url)
        if not taken:
            log.warning("a message was not delivered, and will be tried again", destination=destination.name)
        return LOOK_S if taken else RETRY_S

"""Stores what arrives from Kafka, as far as there is room. Nothing here can hold up the counting of coughs."""

import contextlib
import shutil
import sqlite3
import time
from collections.abc import Callable

from prometheus_client import Counter, Gauge

from flockear.errors import OutageError
from flockear.messages import Clip, Located
from flockear_services.console import retention, sounds
from flockear_services.console.folder import Folder
from flockear_services.counts.store import Store
from flockear_services.runtime.service import log
from flockear_services.streaming.topics import MIB

RESERVE_BYTES = 64 * MIB  # of the disk, left for reviews and logins
HEADROOM_BYTES = 32 * MIB  # freed beyond the reserve: more than the busiest farm stores between two sweeps
DAY_S = 86_400

STORED = Gauge("flockear_console_stored_bytes", "Clips and their records on the console's disk.")
DROPPED = Counter("flockear_console_dropped", "Clips and coughs that the console had no room for.")


class Intake:
    def __init__(self, folder: Folder, store: Store, *, days: float, mib: int) -> None:
        self.folder, self.store, self.farm, self.days, self.mib = folder, store, store.farm, days, mib
        self._dropping = False

    def add_clip(self, clip: Clip) -> None:
        """Raises DeploymentError for an array that the farm lacks."""
        self.farm.site(clip.array)
        self._if_room(lambda: sounds.add_clip(self.folder, clip, self.farm.timezone))

    def add_located(self, located: Located) -> None:
        """A cough with no cage is known by its clip alone."""
        self.farm.site(located.array)
        if located.cage:
            self._if_room(lambda: sounds.add_located(self.folder, located, self.farm.timezone))

    def sweep(self) -> None:
        """Evict what is too old, what is over the limit, and what a nearly full disk has no room for."""
        spiking: list[str] = []
        with contextlib.suppress(OutageError):
            spiking = [cage for spike in self.store.open_spikes() for cage in spike.cages]
        max_bytes = self.mib * MIB
        if (short := RESERVE_BYTES + HEADROOM_BYTES - shutil.disk_usage(self.folder.path).free) > 0:
            max_bytes = min(max_bytes, retention.stored_bytes(self.folder) - short)
        oldest_s = time.time() - self.days * DAY_S
        STORED.set(retention.evict(self.folder, arrived_before_s=oldest_s, max_bytes=max_bytes, spiking=spiking))

    def _if_room(self, write: Callable[[], None]) -> None:
        try:
            if shutil.disk_usage(self.folder.path).free < RESERVE_BYTES:
                raise OSError(f"less than {RESERVE_BYTES // MIB} MiB of the disk is free")
            write()
        except (OSError, sqlite3.OperationalError) as error:
            DROPPED.inc()
            if not self._dropping:
                log.error("sounds are not being stored", folder=str(self.folder.path), reason=str(error))
            self._dropping = True
        else:
            self._dropping = False

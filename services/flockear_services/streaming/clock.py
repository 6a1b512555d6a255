"""The time of day for a machine whose own clock may be wrong, such as a board with no battery in a house with no NTP.

Kafka's clock is the reference, since every array can read it. It is read as the time at which a message was appended.
"""

import time

from flockear_services.streaming.bus import Publisher, Record
from flockear_services.streaming.topics import CLOCK

TOLERANCE_S = 10  # within this, the machine's own clock is used, since it is read without a network's delay
SLOWEST_S = 2  # a slower answer says too little about when the broker read its clock


class Clock:
    """Between readings, and through an outage, Kafka's clock is carried forward by the monotonic one."""

    def __init__(self) -> None:
        self._kafka_less_monotonic_s: float | None = None

    @property
    def checked(self) -> bool:
        return self._kafka_less_monotonic_s is not None

    def error_s(self) -> float:
        """How far the system clock is ahead of Kafka's; 0 until that has been read."""
        if self._kafka_less_monotonic_s is None:
            return 0
        return time.time() - time.monotonic() - self._kafka_less_monotonic_s

    def now_s(self) -> float:
        if self._kafka_less_monotonic_s is None:
            return time.time()
        own_s, kafka_s = time.time(), time.monotonic() + self._kafka_less_monotonic_s
        return own_s if abs(own_s - kafka_s) <= TOLERANCE_S else kafka_s

    async def check(self, publisher: Publisher) -> None:
        """Read Kafka's clock. Raises OutageError."""
        await publisher.connect()
        while True:
            asked_s = time.monotonic()
            (kafka_s,) = await publisher.publish([Record(CLOCK, None, b"")])
            least_s, most_s = kafka_s - time.monotonic(), kafka_s - asked_s
            if most_s - least_s < SLOWEST_S:
                break
        # It moves no further than this reading demands, so a slow answer does not shake the audio's time.
        before_s = (least_s + most_s) / 2 if self._kafka_less_monotonic_s is None else self._kafka_less_monotonic_s
        self._kafka_less_monotonic_s = min(max(before_s, least_s), most_s)

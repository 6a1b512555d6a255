"""Lets replicas of the console agree on who sends a message, and on when a change happened.

Every call blocks, and raises OutageError while Redis is away.
"""

from typing import Literal

from flockear_services.counts.store import Store

PREFIX = "flockear:notices:1:"  # with the version of these keys

Claim = Literal["ours", "taken", "sent"]

_CHANGED = """
local state, since = unpack(redis.call('HMGET', KEYS[1], 'state', 'since'))
if state == ARGV[1] then return since end
since = math.max(tonumber(redis.call('TIME')[1]), (tonumber(since) or 0) + 1)
redis.call('HSET', KEYS[1], 'state', ARGV[1], 'since', since)
return since
"""


class Notices:
    def __init__(self, store: Store) -> None:
        self._store = store

    def claim(self, name: str, *, for_s: int) -> Claim:
        with self._store.connection() as client:
            if client.set(PREFIX + name, "taken", nx=True, ex=for_s):
                return "ours"
            return "sent" if client.get(PREFIX + name) == b"sent" else "taken"

    def finish(self, name: str, *, for_s: int) -> None:
        with self._store.connection() as client:
            client.set(PREFIX + name, "sent", ex=for_s)

    def release(self, name: str) -> None:
        with self._store.connection() as client:
            client.delete(PREFIX + name)

    def changed_s(self, subject: str, state: str) -> int:
        """When a replica first reported that the subject is in this state. No two changes share a second."""
        with self._store.connection() as client:
            return int(client.eval(_CHANGED, 1, f"{PREFIX}changed:{subject}", state))

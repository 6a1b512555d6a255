"""A message that is too large for Kafka, such as a chunk of a long array, travels in parts on one partition.

Every part but the last has the header PART. The last is sent once those are acknowledged, and lists their offsets. It
therefore stands for the whole message, and a reader that starts between two parts can fetch the ones that it missed.
"""

import msgspec

from flockear.errors import InputError
from flockear_services.streaming.topics import ENVELOPE_BYTES, MAX_MESSAGE_BYTES, MIB

WHOLE_BYTES = MAX_MESSAGE_BYTES - ENVELOPE_BYTES  # the most that is sent in one piece
PART_BYTES = 2 * MIB
MAX_PARTS = 16  # twice what a chunk of 64 channels needs
PART = ("part", b"1")
EARLIER_PARTS = "earlier-parts"


def split(value: bytes) -> list[bytes]:
    if len(value) <= WHOLE_BYTES:
        return [value]
    return [value[first : first + PART_BYTES] for first in range(0, len(value), PART_BYTES)]


def list_parts(offsets: list[int]) -> tuple[str, bytes]:
    return EARLIER_PARTS, msgspec.json.encode(offsets)


def earlier_parts(headers: dict[str, bytes], offset: int) -> list[int]:
    """Their offsets; none for a message in one piece. Raises InputError for a list that cannot be right."""
    try:
        offsets = msgspec.json.decode(headers.get(EARLIER_PARTS) or b"[]", type=list[int])
    except msgspec.DecodeError as error:
        raise InputError(f"its list of parts is malformed: {error}") from error
    if len(offsets) >= MAX_PARTS or not all(0 <= earlier < offset for earlier in offsets):
        raise InputError(f"it lists more than {MAX_PARTS} parts, or one that does not come before it")
    return offsets

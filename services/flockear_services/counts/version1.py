"""The coughs that release 0.1 stored. They have a key of their own, and expire eight days after an upgrade."""

import numpy as np

from flockear.outbreaks.hours import NEIGHBOUR, NO_CAGE, RECORD

RECORD_1 = np.dtype([("offset", "<u4"), ("cages", "<u2", 3), ("chances", "u1", 3)])
NEIGHBOUR_CODE = 0xFFFF


def upgraded_records(stored: bytes) -> bytes:
    old = np.frombuffer(stored, RECORD_1)
    new = np.zeros(len(old), RECORD)
    for name in "offset", "cages", "chances":
        new[name] = old[name]
    neighbours = old["cages"][:, 0] == NEIGHBOUR_CODE
    new["outcome"][neighbours], new["cages"][neighbours] = NEIGHBOUR, NO_CAGE
    return new.tobytes()

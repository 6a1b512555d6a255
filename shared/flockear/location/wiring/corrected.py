"""Locates a cough as a verdict on its array asks, and withholds what a fault could have made wrong."""

from msgspec.structs import replace

from flockear.farm import MIN_MICS
from flockear.location.locate import Locator
from flockear.location.wiring.verdicts import Correction
from flockear.messages import Cough, Located

ALSO_HEARD_DB = 6.0  # under the clearest microphone; a neighbour that hears a cough less clearly is no witness to it
WITNESSES = 3  # trusted microphones around a cough show an array so dense that others hear it where it really was
AROUND_M = 1.5  # the stretch that stands for a cage which is withheld reaches this far each way


def locate_corrected(locator: Locator, cough: Cough, correction: Correction) -> Located:
    """A cage needs MIN_MICS trusted microphones, and the one that heard the cough best must be among them."""
    located = locator.locate(cough, temperature_c=correction.temperature_c, distrusted=correction.distrusted)
    mics = cough.mics or range(cough.pcm.channels)
    if correction.distrusted.isdisjoint(mics):
        return located
    trusted = [channel for channel in cough.healthy if mics[channel] not in correction.distrusted]
    clarities_db = dict(zip(cough.mask.channels, cough.mask.clarities_db, strict=True)) if cough.mask else {}
    behind_db = max(clarities_db.values(), default=0) - max(
        (clarities_db[channel] for channel in trusted if channel in clarities_db), default=-float("inf")
    )
    if located.cage and len(trusted) >= MIN_MICS and (behind_db == 0 or not cough.mask):
        return located
    located = replace(located, cage=None, cage_probability=None, candidates={})
    if behind_db > ALSO_HEARD_DB:  # only a microphone that may hang anywhere heard it
        is_counted_elsewhere = bool(cough.mics) and len(trusted) >= WITNESSES
        return replace(
            located, outcome="outside" if is_counted_elsewhere else "unclear", position_m=None, stretch_m=None
        )
    if located.outcome == "placed" and located.position_m:
        along_m = round(located.position_m[0], 1)
        return replace(located, outcome="unclear", stretch_m=(max(along_m - AROUND_M, 0), along_m + AROUND_M))
    return located

"""Locates a cough as a verdict on its array asks."""

from msgspec.structs import replace

from flockear.location.locate import Locator
from flockear.location.wiring.verdicts import Correction
from flockear.messages import Cough, Located


def locate_corrected(locator: Locator, cough: Cough, correction: Correction) -> Located:
    """No distrusted microphone has a say. Where that leaves no cage, no candidates are offered for a later guess."""
    located = locator.locate(cough, temperature_c=correction.temperature_c, distrusted=correction.distrusted)
    if correction.distrusted.isdisjoint(cough.mics or range(cough.pcm.channels)):
        return located
    return located if located.cage else replace(located, candidates={})

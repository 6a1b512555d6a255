"""What the localizer's tests share."""

import numpy as np
import soundfile
import yaml

from flockear.audio import RATE
from flockear.location.locate import Locator
from flockear.simulation.sounds import at_unit_level
from flockear.simulation.trials import BOARD, SPREAD, Ears, as_cough, hens, one_aisle

LAYOUTS = {"spread": (SPREAD, 16), "board": (BOARD, 6)}


def trial(mics_m, columns, count=40, spoil=lambda audio: audio, **cages):
    """The true cage and the answer, for each of some coughs."""
    farm, ears = one_aisle(mics_m, columns=columns, **cages), Ears(mics_m)
    locator = Locator(farm)
    return [(cage, locator.locate(as_cough(spoil(ears.hear(at))))) for cage, at in hens(farm, count, ears.rng)]


def share_right(answers):
    return np.mean([located.cage == cage for cage, located in answers])


def mean_claim(answers):
    return np.mean([located.cage_probability or 0 for _, located in answers])


def clap(rng):
    return at_unit_level(rng.normal(size=800) * np.exp(-np.arange(800) / 60))


def write_farm(folder, farm):
    path = folder / "farm.yaml"
    path.write_text(yaml.safe_dump(farm.model_dump(mode="json")))
    return path


def write_recording(folder, ears, sounds):
    """Play (place, sound) at 1, 2, 3... seconds over the fans."""
    audio = np.tile(ears.fans, (len(sounds) // 5 + 1, 1))[: (len(sounds) + 2) * RATE]
    for second, (place_m, sound) in enumerate(sounds, 1):
        heard = ears.room.hear(sound * 0.02, place_m, ears.mics_m)
        audio[second * RATE :][: len(heard)] += heard
    soundfile.write(folder / "recording.wav", audio, RATE, "PCM_24")
    return folder / "recording.wav"

"""Takes a person's voice out of a cough's audio, and leaves what the localizer needs."""

import numpy as np
from msgspec.structs import replace

from flockear.audio import RATE, Pcm
from flockear.messages import Cough, masks
from flockear.recognition.detector import BOARD_CHANNELS
from flockear.recognition.speech import is_speech_like

RUN_UP, OPENING = RATE // 64, RATE // 10  # samples before and after an onset: enough to place it, too few for a word


def without_speech(cough: Cough) -> Cough:
    """The same cough, unless any of its channels may hold speech. Then all is silenced but what places it.

    That is the phase of the cells that its mask keeps, without the levels of the spectrum by which words differ. A
    board, and a cough that has no mask, are placed by the rises in level, so they keep the cough's first moment.
    """
    channels, mask = cough.pcm.rows(), cough.mask
    if not any(map(is_speech_like, channels)):
        return cough
    if mask is None or len(mask.channels) <= BOARD_CHANNELS:
        audio, opening = cough.pcm.audio(), slice(max(cough.span.start - RUN_UP, 0), cough.span.start + OPENING)
        silenced = np.zeros_like(audio)
        silenced[opening] = audio[opening]
        return replace(cough, pcm=Pcm.from_audio(silenced))
    kept = masks.weighted_phases(channels, mask.channels, mask.start_sample - cough.pcm_start_sample, mask.weights()).T
    first = min(mask.start_sample, cough.pcm_start_sample)
    audio = np.zeros((max(cough.end_sample, mask.start_sample + len(kept)) - first, len(channels)), np.float32)
    audio[mask.start_sample - first :][: len(kept), mask.channels] = kept
    return replace(cough, pcm=Pcm.from_audio(audio), pcm_start_sample=first, phases_only=True)

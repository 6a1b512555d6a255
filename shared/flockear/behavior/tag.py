"""The behaviour stage: a chunk and its sounds in, the same sounds with behaviours out."""

from msgspec.structs import replace

from flockear.behavior.calls import find_calls
from flockear.behavior.model import UNKNOWN, BehaviorModel
from flockear.messages import Chunk, Sounds


def tag_calls(chunk: Chunk, sounds: Sounds, model: BehaviorModel) -> Sounds:
    """Gives each normal sound its call's behaviour, or `unknown`. The order and number of sounds are kept.

    Only a call's first syllable lacks `continues_call`, even where that syllable lies in the chunk before.
    """
    tagged = list(sounds.sounds)
    for call in find_calls(chunk, sounds):
        behavior = model.name_of(model.encoder.embed(call.audio)) if call.is_clear else UNKNOWN
        for index in call.syllables:
            later = call.continued or index != call.syllables[0]
            tagged[index] = replace(tagged[index], behavior=behavior, continues_call=later)
    return replace(sounds, sounds=tagged)

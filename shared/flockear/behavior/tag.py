"""The behaviour stage: a chunk and its sounds in, the same sounds with behaviours out."""

from msgspec.structs import replace

from flockear.behavior.calls import Call, find_calls
from flockear.behavior.model import UNKNOWN, BehaviorModel
from flockear.messages import Chunk, Sounds

CROWD = 5  # calls in a chunk, from which most overlap another; describing them all would double the pipeline's cost
OVER_CROWD_DB = 20  # over the background, for a call to be one hen's even then
DOUBTED_PROBABILITY = 0.8  # for a name to go to a fainter call or one in a crowd, which may hold other hens' voices


def tag_calls(chunk: Chunk, sounds: Sounds, model: BehaviorModel) -> Sounds:
    """Gives each normal sound its call's behaviour, or `unknown`. The order and number of sounds are kept.

    Only a call's first syllable lacks `continues_call`, even where that syllable lies in the chunk before.
    """
    tagged = list(sounds.sounds)
    calls = find_calls(chunk, sounds)
    least_db = _least_clarity_db(calls)
    for call in calls:
        is_described = call.is_clear and call.clarity_db >= least_db
        least = DOUBTED_PROBABILITY if len(calls) >= CROWD or call.clarity_db < OVER_CROWD_DB else 0
        behavior = model.name_of(model.encoder.describe(call.audio), least) if is_described else UNKNOWN
        for index in call.syllables:
            later = call.continued or index != call.syllables[0]
            tagged[index] = replace(tagged[index], behavior=behavior, continues_call=later)
    return replace(sounds, sounds=tagged, behavior_model=model.id)


def _least_clarity_db(calls: list[Call]) -> float:
    """In a crowd, only the clearest call is described, and any other that stands as far out as a lone one."""
    return min(max(call.clarity_db for call in calls), OVER_CROWD_DB) if len(calls) >= CROWD else 0

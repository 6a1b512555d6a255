"""What `analyze` tells a person: when each recording began, and at the end what was heard."""

from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from flockear.audio import RATE
from flockear.audio.takes import Take
from flockear.messages import LABELS
from flockear.pipeline.recording import Recording
from flockear.report.audibility import Audibility
from flockear.report.stretches import busiest_stretches
from flockear.report.tally import Tally
from flockear.report.words import counted, duration

TOP_CAGES, TOP_STRETCHES = 10, 5
NO_CAGE = {
    "neighbour": "in another array's cages",
    "outside": "from beyond the array",
    "unclear": "too unclear to place",
}


def dated_line(recording: Recording, timezone: tzinfo) -> str:
    others = recording.source.tracks[1:] if isinstance(recording.source, Take) else ()
    tracks = f" (with {', '.join(track.name for track in others)})" if others else ""
    began = datetime.fromtimestamp(recording.start_sample // RATE, timezone)
    return f"{recording.file}{tracks} began {began:%Y-%m-%d %H:%M:%S %Z}, by {recording.dated.by}."


def summary_lines(tally: Tally, spikes: Sequence[str]) -> Iterator[str]:
    audibility, listened_s = Audibility(tally), tally.listened_s
    length = f"{listened_s / 60:,.1f} min" if listened_s >= 60 else f"{listened_s:.1f} s"
    if audibility.heard_s or tally.labels["cough"]:
        yield f"Heard {length}: " + ", ".join(f"{tally.labels[label]:,} {label}" for label in LABELS)
    else:
        yield f"The flock could not be heard in {length} of audio."
    yield from _hearing(tally, audibility)
    for array, channel, fault, seconds in tally.faults():
        yield f"Channel {channel} of {array} was {fault} for {seconds:,.0f} s."
    if tally.farm is None:
        yield "Add --farm to find each cough's cage."
        return
    yield from _places(tally)
    yield ""
    yield from spikes
    if not audibility.heard_s:
        yield "Spikes cannot be judged: check the microphones, their gain and the noise around them."
    elif gaps := list(audibility.gaps()):
        yield f"{'More' if spikes else 'What was heard raised no alert, but spikes'} may be hidden: {'; '.join(gaps)}."
    elif not spikes:
        yield "No spike."


def _hearing(tally: Tally, audibility: Audibility) -> Iterator[str]:
    for array, listened_s, unheard_s, hearing, unheard_cages in audibility.arrays:
        name = f"Hearing of {array}" if tally.farm else "Hearing"
        if hearing is None:
            yield f"{name}: not measured by this model."
            continue
        unheard = [f"{duration(unheard_s)} not heard"] if unheard_s else []
        unheard += [f"{counted(unheard_cages, 'cage')} not heard"] if unheard_cages and unheard_s < listened_s else []
        yield "; ".join([f"{name}: {hearing:.0%} of ordinary coughs would have been found", *unheard]) + "."


def _places(tally: Tally) -> Iterator[str]:
    cages = sorted(((tally.coughs_of(cage), cage) for cage in tally.onsets if cage), key=lambda row: -row[0])
    if cages or tally.outcomes:
        yield "\nCoughs  Cage"
    yield from (f"{count:6,}  {cage}" for count, cage in cages[:TOP_CAGES])
    if rest := cages[TOP_CAGES:]:
        yield f"{sum(count for count, _ in rest):6,}  in {len(rest):,} other cages"
    stretches = busiest_stretches(tally, TOP_STRETCHES)
    yield from (f"{stretch.coughs:6,}  {stretch} (cage unknown)" for stretch in stretches)
    if others := tally.outcomes["stretch"] - sum(stretch.coughs for stretch in stretches):
        yield f"{others:6,}  in {'other ' * bool(stretches)}stretches (cage unknown)"
    yield from (f"{tally.outcomes[key]:6,}  {why}" for key, why in NO_CAGE.items() if tally.outcomes[key])

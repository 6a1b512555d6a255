"""What `analyze` tells a person: when each recording began, and at the end what was heard."""

from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from flockear.audio import RATE
from flockear.audio.takes import Take
from flockear.messages import LABELS
from flockear.outbreaks.spike import Spike
from flockear.pipeline.recording import Recording
from flockear.report.audibility import Audibility
from flockear.report.stretches import busiest_stretches
from flockear.report.tally import Tally
from flockear.report.words import counted, duration

TOP_CAGES, TOP_STRETCHES, TOP_AISLES = 10, 5, 10
ELSEWHERE = {"neighbour": "that another array answers for", "outside": "from beyond the array"}


def dated_line(recording: Recording, timezone: tzinfo) -> str:
    others = recording.source.tracks[1:] if isinstance(recording.source, Take) else ()
    tracks = f" (with {', '.join(track.name for track in others)})" if others else ""
    began = datetime.fromtimestamp(recording.start_sample // RATE, timezone)
    return f"{recording.file}{tracks} began {began:%Y-%m-%d %H:%M:%S %Z}, by {recording.dated.by}."


def summary_lines(tally: Tally, spikes: Sequence[Spike]) -> Iterator[str]:
    audibility, listened_s = Audibility(tally), tally.listened_s
    length = f"{listened_s / 60:,.1f} min" if listened_s >= 60 else f"{listened_s:.1f} s"
    if audibility.heard_s or tally.labels["cough"]:
        yield f"Heard {length}: " + ", ".join(f"{tally.labels[label]:,} {label}" for label in LABELS)
    else:
        yield f"The flock could not be heard in {length} of audio."
    yield from _hearing(tally, audibility)
    for array, channel, fault, seconds in tally.faults():
        yield f"Channel {channel} of {array} was {fault} for {seconds:,.0f} s."
    gaps = "; ".join(audibility.gaps())
    if tally.farm is None:
        if gaps and audibility.heard_s:
            yield f"The counts are incomplete: {gaps}."
        yield "Add --farm to find each cough's cage."
        return
    yield from _places(tally)
    yield ""
    yield from (spike.sentence(tally.timezone) for spike in spikes)
    if not audibility.heard_s:
        yield "Spikes cannot be judged: check the microphones, their gain and the noise around them."
    elif gaps:
        yield f"{'More' if spikes else 'What was heard raised no alert, but spikes'} may be hidden: {gaps}."
    elif not spikes:
        yield "No spike."
    if audibility.caveat and not spikes:
        yield audibility.caveat


def _hearing(tally: Tally, audibility: Audibility) -> Iterator[str]:
    for array, listened_s, unheard_s, hearing, unheard_cages in audibility.arrays:
        name = f"Hearing of {array}" if tally.farm else "Hearing"
        if hearing is None:
            yield f"{name}: not measured by this model."
            continue
        unheard = [f"{duration(unheard_s)} not heard"] if unheard_s else []
        unheard += (
            [f"{counted(unheard_cages, tally.noun)} not heard"] if unheard_cages and unheard_s < listened_s else []
        )
        yield "; ".join([f"{name}: {hearing:.0%} of ordinary coughs would have been found", *unheard]) + "."


def _places(tally: Tally) -> Iterator[str]:
    cages = sorted(((tally.coughs_of(cage), cage) for cage in tally.onsets if cage), key=lambda row: -row[0])
    if cages or tally.outcomes:
        yield f"\nCoughs  {tally.noun.capitalize()}"
    yield from (f"{count:6,}  {cage}" for count, cage in cages[:TOP_CAGES])
    if rest := cages[TOP_CAGES:]:
        yield f"{sum(count for count, _ in rest):6,}  in {len(rest):,} other {tally.noun}s"
    stretches = busiest_stretches(tally, TOP_STRETCHES)
    yield from (f"{stretch.coughs:6,}  {stretch} ({tally.noun} unknown)" for stretch in stretches)
    if others := tally.outcomes["stretch"] - sum(stretch.coughs for stretch in stretches):
        yield f"{others:6,}  in {'other ' * bool(stretches)}stretches ({tally.noun} unknown)"
    aisles = tally.unplaced.most_common(TOP_AISLES)
    yield from (f"{count:6,}  {aisle} (too unclear to place along it)" for aisle, count in aisles)
    if others := tally.unplaced.total() - sum(count for _, count in aisles):
        yield f"{others:6,}  in other aisles (too unclear to place along them)"
    yield from (f"{tally.outcomes[key]:6,}  {why}" for key, why in ELSEWHERE.items() if tally.outcomes[key])

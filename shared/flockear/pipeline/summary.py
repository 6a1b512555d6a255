"""What `analyze` tells a person when it is done."""

from collections import Counter
from collections.abc import Iterator, Sequence

from flockear.messages import LABELS
from flockear.pipeline.stages import Findings, Recording

TOP_CAGES = 10
NO_CAGE = {
    "neighbour": "in another array's cages",
    "outside": "from beyond the array",
    "unclear": "too unclear to place",
}


class Summary:
    def __init__(self) -> None:
        self.heard_s = 0.0
        self.labels: Counter[str] = Counter()
        self.cages: Counter[str] = Counter()
        self.outcomes: Counter[str] = Counter()
        self.faults_s: Counter[str] = Counter()

    def add(self, recording: Recording, findings: Findings) -> None:
        heard = findings.sounds
        self.heard_s += heard.seconds
        self.labels.update(sound.label for sound in heard.sounds)
        self.cages.update(located.cage for located in findings.located if located.cage)
        self.outcomes.update(located.outcome for located in findings.located)
        for mic, fault in heard.faults.items():
            channel = recording.array.channels[mic] if recording.array else mic
            self.faults_s[f"Channel {channel} of {heard.array} was {fault}"] += round(heard.seconds)

    def lines(self, spikes: Sequence[str] | None) -> Iterator[str]:
        """`spikes` is None where there was no farm."""
        heard = f"{self.heard_s / 60:,.1f} min" if self.heard_s >= 60 else f"{self.heard_s:.1f} s"
        yield f"Heard {heard}: " + ", ".join(f"{self.labels[label]:,} {label}" for label in LABELS)
        yield from (f"{fault} for {seconds:,} s." for fault, seconds in self.faults_s.items())
        if spikes is None:
            yield "Add --farm to find each cough's cage."
            return
        if self.cages:
            yield "\nCoughs  Cage"
            yield from (f"{count:6,}  {cage}" for cage, count in self.cages.most_common(TOP_CAGES))
        if rest := self.cages.most_common()[TOP_CAGES:]:
            yield f"{sum(count for _, count in rest):6,}  in {len(rest):,} other cages"
        yield from (f"{self.outcomes[key]:6,}  {why}" for key, why in NO_CAGE.items() if self.outcomes[key])
        yield ""
        yield from spikes or ["No spike."]

"""Lays a tally out as one page: the answer, then the evidence for it."""

from collections.abc import Collection, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from flockear.audio import RATE
from flockear.farm import Site
from flockear.farm.cages import Cage, wall_shape
from flockear.outbreaks.spike import Spike
from flockear.report.audibility import Audibility
from flockear.report.clips import TOP_HZ, spectrogram_uri, wav_uri
from flockear.report.render import write_page
from flockear.report.samples import PER_CAGE, UNPLACED, Samples
from flockear.report.stretches import busiest_stretches
from flockear.report.tally import Tally
from flockear.report.timeline import Clock, Timeline, elapsed
from flockear.report.wall import cage_wall

# These keep the page to a few megabytes, whatever was analysed.
MAX_AISLES, MAX_ROWS, MAX_TOP_CAGES, MAX_PLAYED_CAGES, FEW_CLIPS = 12, 40, 8, 5, 4
MAX_STRETCHES = 4
MIN_TOP = 6  # coughs for the strongest shade, so that a stray one stays pale


class Report:
    """Offer each cough to `samples` once it is in the tally, then `write`."""

    def __init__(self, tally: Tally) -> None:
        self.tally, self.farm, self.coughs_of = tally, tally.farm, tally.coughs_of
        self.samples = Samples(tally.coughs_of)

    def write(self, path: Path, spikes: Sequence[Spike]) -> None:
        tally, clock = self.tally, Clock(self.tally.timezone)
        spiking = {name for spike in spikes for name in spike.cages}
        names = sorted(
            spiking.union(filter(None, tally.onsets)),
            key=lambda name: (name not in spiking, -self.coughs_of(name), name),
        )
        cages = {name: Cage.parse(name) for name in names}
        minutes = [minute for listened in tally.recordings.values() for minute in listened.minutes()]
        onsets = list(chain(*tally.onsets.values()))
        singled_out = list(tally.onsets.get(names[0], ())) if names else []
        aisles = self._aisles_heard(cages)
        write_page(
            path,
            "flockear.report",
            "report.html",
            tally=tally,
            farm=self.farm,
            noun=aisles[0][0].aisle.cages.noun if aisles else "cage",
            clock=clock,
            rate=RATE,
            top_khz=TOP_HZ // 1000,
            max_rows=MAX_ROWS,
            spikes=spikes,
            spiking=spiking,
            spiking_stretch=next((spike.place for spike in spikes if spike.stretch_m), None),
            aisles=tally.unplaced.most_common(MAX_STRETCHES),
            top=[(name, cages[name], self.coughs_of(name)) for name in names[:MAX_TOP_CAGES]],
            along_m=self._along_m(cages[names[0]]) if names else None,
            cages_coughing=len(tally.onsets.keys() - {None}),
            coughs=len(onsets),
            audibility=Audibility(tally),
            stretches=busiest_stretches(tally, MAX_STRETCHES),
            withheld=self.samples.withheld,
            timeline=Timeline(minutes, onsets, singled_out, clock) if minutes else None,
            aisles_heard=len(aisles),
            walls=[self._wall(sites, cages, spiking) for sites in aisles[:MAX_AISLES]],
            played=self._played(names, spiking),
            faults=tally.faults(),
            recordings=sorted(tally.recordings.items(), key=lambda item: (-item[1].coughs, item[0])),
        )

    def _aisles_heard(self, ranked: dict[str, Cage]) -> list[list[Site]]:
        """The arrays that listened in each aisle. The aisle of the first cage comes first."""
        aisles: dict[tuple[str, str], list[Site]] = {cage[:2]: [] for cage in ranked.values()}
        for array_id in sorted({array_id for _, array_id in self.tally.recordings}):
            if self.farm and (site := self.farm.sites.get(array_id)):
                aisles.setdefault((site.house.id, site.aisle.id), []).append(site)
        return [sites for sites in aisles.values() if sites]

    def _wall(self, sites: list[Site], cages: dict[str, Cage], spiking: Collection[str]) -> dict[str, Any]:
        house, aisle, _ = sites[0]
        here = {name: cage for name, cage in cages.items() if cage[:2] == (house.id, aisle.id)}
        counts = np.zeros(np.prod(wall_shape(aisle)))
        for name, cage in here.items():
            counts[cage.index_in(aisle)] = self.coughs_of(name)
        mics_m = [mic for site in sites for mic in site.array.mics_m]
        heard = counts > 0  # a cage that no array could hear is not a quiet one
        for site in sites:
            heard[self.tally.arrays[site.array.id].heard_cages] = True
        values, along = np.where(heard, counts, np.nan), self.tally.along.get((house.id, aisle.id))
        top = max([MIN_TOP, *map(self.coughs_of, cages)])  # all walls share a scale
        marks = [cage for name, cage in here.items() if name in spiking]
        drawing = cage_wall(house, aisle, values, top=top, marks=marks, mics_m=mics_m, along=along)
        coughs = {"coughs": counts.sum(), "in_stretches": 0 if along is None else round(along.sum())}
        return {"house": house.id, "aisle": aisle.id, "noun": aisle.cages.noun, "drawing": drawing} | coughs

    def _along_m(self, cage: Cage) -> float | None:
        found = self.farm.aisles.get((cage.house, cage.aisle)) if self.farm else None
        return cage.along_m(found[1]) if found else None

    def _played(self, ranked: list[str], spiking: Collection[str]) -> list[dict[str, Any]]:
        kept = [name for name in ranked if name in self.samples.clips][:MAX_PLAYED_CAGES]
        limits: dict[str | None, int] = {
            name: PER_CAGE if name in spiking or name == kept[0] else FEW_CLIPS for name in kept
        }
        limits[None] = FEW_CLIPS if kept else UNPLACED
        groups, starts = [], {key: listened.start_sample for key, listened in self.tally.recordings.items()}
        for cage, limit in limits.items():
            clips = [
                {
                    "clip": clip,
                    "offset": elapsed(clip.start_sample - starts[clip.file, clip.array]),
                    "name": Path(clip.file).name,
                    "picture": spectrogram_uri(clip.pcm.audio()[:, 0]),
                    "sound": wav_uri(clip.pcm.audio()[:, 0]),
                }
                for clip in self.samples.of(cage, limit)
            ]
            if clips:
                groups.append({"cage": cage, "coughs": self.coughs_of(cage), "clips": clips})
        return groups

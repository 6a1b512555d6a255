"""Lays a tally out as one page: the answer, then the evidence for it."""

from collections.abc import Collection
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from flockear.audio import RATE
from flockear.farm import Farm, Site
from flockear.farm.cages import Cage, wall_shape
from flockear.farm.coverage import assign_cages
from flockear.report.clips import TOP_HZ, spectrogram_uri, wav_uri
from flockear.report.render import write_page
from flockear.report.samples import PER_CAGE, UNPLACED
from flockear.report.tally import Tally
from flockear.report.timeline import Clock, Timeline, elapsed
from flockear.report.wall import cage_wall

# These keep the page to a few megabytes, whatever was analysed.
MAX_AISLES, MAX_ROWS, MAX_TOP_CAGES, MAX_PLAYED_CAGES, FEW_CLIPS = 12, 40, 8, 5, 4
MIN_TOP = 6  # coughs for the strongest shade, so that a stray one stays pale


class Report(Tally):
    """Feed it with `add_sounds` and `add_cough`, then `write`."""

    def __init__(self, farm: Farm | None) -> None:
        super().__init__()
        self.farm = farm

    def write(self, path: Path, spikes: list[tuple[str, list[str]]]) -> None:
        """Each spike is a sentence and the names of its cages."""
        clock = Clock(self.farm.timezone) if self.farm else Clock()
        spiking = {name for _, names in spikes for name in names}
        names = sorted(
            spiking.union(filter(None, self.onsets)),
            key=lambda name: (name not in spiking, -self.coughs_of(name), name),
        )
        cages = {name: Cage.parse(name) for name in names}
        heard = [stretch for recording in self.recordings.values() for stretch in recording.stretches]
        onsets = list(chain(*self.onsets.values()))
        singled_out = list(self.onsets.get(names[0], ())) if names else []
        aisles = self._aisles_heard(cages)
        write_page(
            path,
            "flockear.report",
            "report.html",
            report=self,
            clock=clock,
            rate=RATE,
            top_khz=TOP_HZ // 1000,
            max_rows=MAX_ROWS,
            spikes=spikes,
            spiking=spiking,
            top=[(name, cages[name], self.coughs_of(name)) for name in names[:MAX_TOP_CAGES]],
            along_m=self._along_m(cages[names[0]]) if names else None,
            cages_coughing=len(self.onsets.keys() - {None}),
            coughs=len(onsets),
            heard_s=sum(end - start for start, end in heard) / RATE,
            timeline=Timeline(heard, onsets, singled_out, clock) if heard else None,
            aisles_heard=len(aisles),
            walls=[self._wall(sites, cages, spiking) for sites in aisles[:MAX_AISLES]],
            played=self._played(names, spiking),
            faults=self._faults(),
            recordings=sorted(self.recordings.items(), key=lambda item: (-item[1].coughs, item[0])),
        )

    def _aisles_heard(self, ranked: dict[str, Cage]) -> list[list[Site]]:
        """The arrays that listened in each aisle. The aisle of the first cage comes first."""
        aisles: dict[tuple[str, str], list[Site]] = {cage[:2]: [] for cage in ranked.values()}
        for array_id in sorted({array_id for _, array_id in self.recordings}):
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
        # A cage that no listening array answers for is not a quiet one.
        covered = np.isin(assign_cages(aisle)[0], [aisle.arrays.index(site.array) for site in sites])
        values = np.where(covered | (counts > 0), counts, np.nan)
        top = max([MIN_TOP, *map(self.coughs_of, cages)])  # all walls share a scale
        marks = [cage for name, cage in here.items() if name in spiking]
        drawing = cage_wall(house, aisle, values, top=top, marks=marks, mics_m=mics_m, no_value="not covered")
        return {"house": house.id, "aisle": aisle.id, "coughs": counts.sum(), "drawing": drawing}

    def _along_m(self, cage: Cage) -> float | None:
        found = self.farm.aisles.get((cage.house, cage.aisle)) if self.farm else None
        return cage.along_m(found[1]) if found else None

    def _played(self, ranked: list[str], spiking: Collection[str]) -> list[dict[str, Any]]:
        kept = [name for name in ranked if name in self.samples.clips][:MAX_PLAYED_CAGES]
        limits: dict[str | None, int] = {
            name: PER_CAGE if name in spiking or name == kept[0] else FEW_CLIPS for name in kept
        }
        limits[None] = FEW_CLIPS if kept else UNPLACED
        groups = []
        for cage, limit in limits.items():
            clips = [
                {
                    "clip": clip,
                    "offset": elapsed(clip.start_sample - self.recordings[clip.file, clip.array].start_sample),
                    "name": Path(clip.file).name,
                    "picture": spectrogram_uri(clip.pcm.audio()[:, 0]),
                    "sound": wav_uri(clip.pcm.audio()[:, 0]),
                }
                for clip in self.samples.of(cage, limit)
            ]
            if clips:
                groups.append({"cage": cage, "coughs": self.coughs_of(cage), "clips": clips})
        return groups

    def _faults(self) -> list[tuple[str, int, str, float]]:
        """Array, channel of its sound card, fault and seconds, the longest first."""
        sites = self.farm.sites if self.farm else {}
        return [
            (array_id, sites[array_id].array.channels[mic] if array_id in sites else mic, fault, samples / RATE)
            for (array_id, mic, fault), samples in self.fault_samples.most_common()
        ]

"""A recording with its time and its arrays, and its chunks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from pathlib import Path

from flockear.audio.channels import share, union
from flockear.audio.dating import Dated, date_recordings
from flockear.audio.recordings import OnError, Source, Stored, read_blocks, with_tracks
from flockear.audio.takes import group_takes
from flockear.chunking.chunks import array_chunks, cut_chunks
from flockear.farm import Array, Farm
from flockear.messages import Chunk

NO_ARRAY = "recording"  # stands for the array's id where there is no farm


@dataclass(frozen=True, eq=False)
class Recording:
    source: Source
    arrays: Sequence[Array]  # none where there is no farm
    dated: Dated

    @property
    def file(self) -> str:
        return str(self.source)

    @property
    def start_sample(self) -> int:
        return self.dated.start_sample

    @cached_property
    def is_pipe(self) -> bool:
        """Its audio may be live, so what was heard must not wait for what follows."""
        return isinstance(self.source, Path) and not self.source.is_file()

    def chunks(self) -> Iterator[Chunk]:
        """Those of each array in turn, from one reading of the source. Raises InputError."""
        if not self.arrays:
            return cut_chunks(read_blocks(self.source), array=NO_ARRAY, start_sample=self.start_sample)
        lists = [array.channels for array in self.arrays]
        blocks = read_blocks(self.source, union(lists))
        return share(blocks, lists, lambda number, own: array_chunks(own, self.arrays[number], self.start_sample))


def sources_of(files: Iterable[Path], arrays: Sequence[Array]) -> list[Stored]:
    """The files, with the tracks of a take as one."""
    channels = union([array.channels for array in arrays])
    return list(dict.fromkeys(with_tracks(source, channels) for source in group_takes(files)))


def recordings_of(
    files: Iterable[Path], arrays: Sequence[Array], zone: tzinfo, start: int | None, on_error: OnError
) -> list[Recording]:
    """Of one recorder, earliest first."""
    dates = date_recordings(sources_of(files, arrays), zone, on_error, start=start)
    return [Recording(source, arrays, dated) for source, dated in dates.items()]


def by_arrays(
    files: list[Path], farm: Farm, folder: Path, array_id: str | None
) -> list[tuple[list[Array], list[Path]]]:
    """A file is of the array that is named, or else of all whose `source` is that file or the nearest folder to it."""
    named = defaultdict(list)
    for site in [] if array_id else farm.sites.values():
        named[(folder / site.array.source).resolve()].append(site.array)
    owned: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for path in files:
        place = next((place for place in (path.resolve(), *path.resolve().parents) if place in named), None)
        owned[tuple(array.id for array in (named[place] if place else usual_arrays(farm, array_id)))].append(path)
    return [([farm.sites[name].array for name in names], own) for names, own in owned.items()]


def usual_arrays(farm: Farm, array_id: str | None) -> list[Array]:
    """The one that is named, or else all of a farm whose arrays have their own channels of one source."""
    arrays = [site.array for site in farm.sites.values()]
    lists = [array.channels for array in arrays]
    if array_id is None and len({array.source for array in arrays}) == 1 and len(union(lists)) == sum(map(len, lists)):
        return arrays
    return [farm.site(array_id).array]

"""`flockear.locate`"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from flockear.api.arguments import PathLike, SamplesLike, as_farm, as_path, as_samples
from flockear.audio import RATE
from flockear.audio.recordings import read_blocks, read_with_progress
from flockear.errors import InputError
from flockear.farm import Farm
from flockear.location.methods import METHODS, Answer, Method, in_aisle, in_box
from flockear.messages import Cough, Outcome
from flockear.pipeline.open_space import parse_box, read_mics
from flockear.pipeline.windows import Window, cut_windows, find_sounds, read_windows

ROOM_C = 20.0  # open space has no farm file to give a temperature
COLDEST_C, HOTTEST_C = -40, 60  # past these, the temperature is in another unit


@dataclass(frozen=True)
class Place:
    """Where one sound came from: a line of `flockear locate --json`."""

    start_s: float
    end_s: float
    position_m: list[float] | None
    cage: str | None
    cage_probability: float | None
    outcome: Outcome | None

    def as_dict(self) -> dict[str, object]:
        return asdict(self)


def locate(
    recording: PathLike | SamplesLike,
    farm: Farm | PathLike | None = None,
    *,
    rate: float | None = None,
    array: str | None = None,
    mics: PathLike | None = None,
    box: str | Sequence[float] | None = None,
    temperature: float | None = None,
    windows: PathLike | None = None,
    method: str = "default",
    progress: bool = False,
) -> Iterator[Place]:
    """Yield where each sound came from, whatever its class. Raises InputError.

    `recording` is a file, or (frames, channels) samples at `rate` Hz. In place of a farm, `mics` is a table of
    microphones, `box` is (x0, x1, y0, y1, z0, z1) in metres, and `temperature` is in degrees C. `windows` is a table of
    start_s and end_s, in place of finding the sounds. `progress` draws a bar if standard error is a terminal.
    """
    if method not in METHODS:
        raise InputError(f"method is {method!r}; choose one of {', '.join(METHODS)}")
    if temperature is not None and not COLDEST_C <= temperature <= HOTTEST_C:
        raise InputError(f"temperature is {temperature:g}; give degrees C, from {COLDEST_C} to {HOTTEST_C}")
    if mics is not None and box is not None and farm is None:
        mics_m, array = read_mics(as_path(mics, "mics")), "mics"
        channels = list(mics_m)
        answer = in_box(method, list(mics_m.values()), parse_box(box), ROOM_C if temperature is None else temperature)
    elif farm is not None and mics is None and box is None and temperature is None:
        farm = as_farm(farm)
        site = farm.site(array)
        channels, array, answer = site.array.channels, site.array.id, in_aisle(method, farm, site)
    else:
        raise InputError("give either farm=, or mics= with box= and perhaps temperature=")

    source = as_samples(recording, rate) or as_path(recording, "recording")
    blocks = read_with_progress(source, channels, "Locating") if progress else read_blocks(source, channels)
    if windows is None:
        return (_place(sound.start_sample, sound.end_sample, answer(sound)) for sound in find_sounds(blocks, array))
    listed = read_windows(as_path(windows, "windows"))
    return _as_listed(listed, cut_windows(blocks, listed, array), answer)


def _as_listed(windows: list[Window], sounds: Iterator[tuple[Window, Cough]], answer: Method) -> Iterator[Place]:
    """The sounds come in order of time, and their places go out in the table's order."""
    answers = {window.row.line: answer(sound) for window, sound in sounds}
    yield from (_place(window.start, window.end, answers[window.row.line]) for window in windows)


def _place(start: int, end: int, answer: Answer) -> Place:
    position_m = list(answer.position_m) if answer.position_m else None
    start_s, end_s = round(start / RATE, 4), round(end / RATE, 4)
    return Place(start_s, end_s, position_m, answer.cage, answer.cage_probability, answer.outcome)

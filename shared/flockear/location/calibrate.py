"""Checks an array against claps at named cages, and corrects its entry in the farm file."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from flockear.audio import RATE
from flockear.errors import InputError
from flockear.farm import Array, Farm, Site
from flockear.farm.boards import is_board
from flockear.farm.cages import Cage
from flockear.location.clapped import Clapped
from flockear.location.claps import clap_place_m, path_lengths_m
from flockear.location.locate import Locator
from flockear.location.survey import Survey, survey
from flockear.messages import Cough
from flockear.ndarrays import Doubles

MIN_CAGES, MAX_CLAPS = 4, 100  # fewer cannot tell one mistake from another; more add only time
MIN_EXPLAINED = 0.7  # of the claps; below it the cages were more likely listed wrongly
WORTH_SAYING_M = 0.03  # a smaller move changes no cage


class ClapError(NamedTuple):
    start_s: float
    cage: str
    error_m: float | None  # from the middle of the cage's front; None where the clap got no position
    corrected_error_m: float | None
    explained: bool


class Calibration(NamedTuple):
    claps: list[ClapError]
    trusted: bool  # False if no account of the array explains the claps; nothing is then corrected
    findings: list[str]
    corrected: dict[str, Any]  # keys of the array's entry: channels, and board or mics_m. Empty if it is sound.
    tested_channels: list[int]  # of a long array, those that heard the claps


def calibrate(farm: Farm, site: Site, claps: Sequence[tuple[Cage, Cough]]) -> Calibration:
    """Raises InputError for too few cages, a cage of another aisle, and a clap or channel that cannot be used."""
    house, aisle, array = site
    if (cages := len({cage for cage, _ in claps})) < MIN_CAGES or len(claps) > MAX_CLAPS:
        raise InputError(f"{len(claps)} claps at {cages} cages; clap at {MIN_CAGES} or more, up to {MAX_CLAPS} times")
    for cage, _ in claps:
        if (cage.house, cage.aisle) != (house.id, aisle.id):
            raise InputError(f"{cage} is not in {house.id}/{aisle.id}, where array {array.id} hangs")
    places_m = np.array([clap_place_m(aisle, cage) for cage, _ in claps])
    clapped = Clapped.of(array, places_m, [clap for _, clap in claps])
    part, clips = site._replace(array=clapped.array(array)), [clapped.clip(clap) for _, clap in claps]
    found = survey(np.array(part.array.mics_m), places_m, np.array([path_lengths_m(clip, part) for clip in clips]))
    trusted, whole = bool(np.mean(found.explained) >= MIN_EXPLAINED), clapped.widened(found, array)
    findings = _findings(array, whole) if trusted else []

    # The clips keep their order of channels, so the microphones take that order.
    mics_m = found.mics_m[np.argsort(found.rows)].tolist() if findings else part.array.mics_m
    mended = site._replace(array=part.array.model_copy(update={"mics_m": mics_m}))
    as_stated = [clapped._replace(rows=clapped.mics).clip(clap) for _, clap in claps]
    before_m, after_m = _errors_m(farm, part, as_stated, places_m), _errors_m(farm, mended, clips, places_m)
    columns = zip(claps, before_m, after_m, found.explained, strict=True)
    errors = [
        ClapError(clap.start_sample / RATE, str(cage), before, after, fits)
        for (cage, clap), before, after, fits in columns
    ]
    return Calibration(errors, trusted, findings, _corrected(array, whole) if findings else {}, part.array.channels)


def _errors_m(farm: Farm, site: Site, clips: Sequence[Cough], places_m: Doubles) -> Iterator[float | None]:
    """A board measures only a direction, so its error is how far off that is at the clap's distance."""
    aisles = [site.aisle.model_copy(update={"arrays": [site.array]})]
    locator = Locator(Farm(timezone=farm.timezone, houses=[site.house.model_copy(update={"aisles": aisles})]))
    for clip, place_m in zip(clips, places_m, strict=True):
        mics_m, position_m = site.array.mics_m, locator.locate(clip).position_m
        if position_m is None:
            yield None
            continue
        found_m, true_m = np.array([position_m, place_m]) - np.mean(mics_m, axis=0)
        if is_board(mics_m):
            found_m *= np.linalg.norm(true_m) / np.linalg.norm(found_m)
        yield round(math.dist(found_m, true_m), 2)


def _findings(array: Array, found: Survey) -> list[str]:
    findings, count = [], len(found.rows)
    crossed = [array.channels[mic] for mic, row in enumerate(found.rows) if row != mic]
    if len(crossed) == 2:
        findings.append(f"Channels {crossed[0]} and {crossed[1]} are swapped.")
    elif crossed and all(row == (mic + found.rows[0]) % count for mic, row in enumerate(found.rows)):
        findings.append(f"The channels are rotated by {found.rows[0]}. Some boards do this anew at each restart.")
    elif crossed:
        findings.append(f"Channels {', '.join(map(str, crossed))} are out of order.")

    moves_m = found.mics_m - array.mics_m
    if not is_board(array.mics_m):
        for row, move_m in zip(found.rows, np.linalg.norm(moves_m, axis=1), strict=True):
            if move_m >= WORTH_SAYING_M:
                findings.append(f"The microphone on channel {array.channels[row]} is {move_m:.2f} m out of place.")
    elif moves_m.any():
        turn_deg, move_m = np.degrees(found.turn.magnitude()), np.linalg.norm(moves_m.mean(axis=0))
        findings.append(f"The board is turned by {turn_deg:.0f} degrees, and is {move_m:.2f} m out of place.")
    return findings


def _corrected(array: Array, found: Survey) -> dict[str, Any]:
    channels = [array.channels[row] for row in found.rows]
    if not (board := array.board):
        digits = 4 if is_board(array.mics_m) else 3
        return {"channels": channels, "mics_m": found.mics_m.round(digits).tolist()}
    angles = np.array([board.roll_deg, board.pitch_deg, board.yaw_deg])
    if found.turn.magnitude():
        angles = (found.turn * Rotation.from_euler("xyz", angles, degrees=True)).as_euler("xyz", degrees=True)
    roll, pitch, yaw = angles.round(1).tolist()
    position_m = found.mics_m.mean(axis=0).round(2).tolist()
    pose = {"position_m": position_m, "roll_deg": roll, "pitch_deg": pitch, "yaw_deg": yaw}
    return {"channels": channels, "board": {"model": board.model} | pose}

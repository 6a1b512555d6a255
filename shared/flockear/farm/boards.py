"""What makes an array a board, and the boards that the farm file can name in place of listing their microphones."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from flockear.ndarrays import Doubles

BOARD_M = 0.35  # a sound crosses an array this small in a millisecond, well within a frame


class Preset(NamedTuple):
    channels: tuple[int, ...]  # of the USB stream; the others carry processed audio or playback
    mics_mm: tuple[tuple[float, float], ...]  # x and y on the board, from its centre


PRESETS = {
    "respeaker-v2": Preset((1, 2, 3, 4), ((-32, 0), (0, -32), (32, 0), (0, 32))),
    "respeaker-xvf3800": Preset((2, 3, 4, 5), ((33, -33), (33, 33), (-33, 33), (-33, -33))),
    "minidsp-uma8": Preset(
        (0, 1, 2, 3, 4, 5, 6), ((0, 0), (0, 43), (37, 21), (37, -21), (0, -43), (-37, -21), (-37, 21))
    ),
    # Its channel order is unconfirmed; `flockear calibrate` finds the true one.
    "xvf3100": Preset((0, 1, 2, 3), ((-21.5, 37.25), (21.5, 37.25), (21.5, -37.25), (-21.5, -37.25))),
}


def aperture_m(mics_m: ArrayLike) -> float:
    """The longest distance between two microphones."""
    mics = np.asarray(mics_m)
    return float(np.linalg.norm(mics[:, None] - mics, axis=2).max())


def is_board(mics_m: ArrayLike) -> bool:
    """Its microphones hear a sound alike, and measure only its direction."""
    return aperture_m(mics_m) < BOARD_M


def turn(points_m: ArrayLike, angles_deg: ArrayLike) -> Doubles:
    """Turn (points, 3) about x, then y, then z, each anticlockwise as seen from that axis's positive end."""
    turned_m = np.array(points_m, float)
    for plane, angle in zip(([1, 2], [2, 0], [0, 1]), np.radians(angles_deg), strict=True):
        turned_m[:, plane] = turned_m[:, plane] @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    return turned_m


def place(preset: Preset, position_m: ArrayLike, angles_deg: ArrayLike) -> Doubles:
    """(mics, 3) in the aisle, to a hundredth of a millimetre. Unturned, it lies flat with its x along the aisle."""
    flat_m = np.pad(np.array(preset.mics_mm) / 1000, ((0, 0), (0, 1)))
    mics_m: Doubles = (turn(flat_m, angles_deg) + np.asarray(position_m, float)).round(5)
    return mics_m

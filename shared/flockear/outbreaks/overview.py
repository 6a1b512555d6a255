"""A house's last day at a glance: its index, and a coarse map."""

import msgspec
import numpy as np

from flockear.outbreaks.daily_pattern import DAY_HOURS
from flockear.outbreaks.hearing import DEAF
from flockear.outbreaks.ledger import History

SECTION_M = 5  # of an aisle, on the map


class Section(msgspec.Struct, frozen=True, array_like=True):
    aisle: str
    from_m: int
    hearing: float  # over the whole day, so time that was not listened to counts as 0
    bouts_per_cage_hour: float | None  # of hearing; None where there was next to none


class Overview(msgspec.Struct, frozen=True):
    index: float | None  # bouts per 1,000 hens per hour of hearing; None if the hens are not known, or not heard
    sections: list[Section]


def overview(history: History, hens: int | None, cages: int) -> Overview:
    """`cages` are all the house's, with an array or without."""
    layout, day = history.layout, slice(-DAY_HOURS, None)
    bouts, cage_hours = history.all_bouts[day].sum(0), history.heard[day].sum(0) * layout.column_cages
    hours = (history.now - history.start(max(history.rows - DAY_HOURS, 0))).total_seconds() / 3600
    sections = []
    for aisle, number in layout.aisles.items():
        section = ((np.arange(layout.shape[1]) + 0.5) * layout.widths_m[number] // SECTION_M).astype(np.intp)
        columns = layout.columns_of(number)
        sums = (np.bincount(section, each[columns]).tolist() for each in (bouts, cage_hours, layout.column_cages))
        for place, (own, heard, count) in enumerate(zip(*sums, strict=True)):
            if count:
                hearing = heard / count / hours
                sections.append(Section(aisle, place * SECTION_M, hearing, own / heard if hearing > DEAF else None))
    heard_h = float(cage_hours.sum()) / cages
    return Overview(1000 * float(bouts.sum()) / hens / heard_h if hens and heard_h else None, sections)

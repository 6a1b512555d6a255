"""Where an aisle's hens live: walls of cages, an aviary or a floor.

All three are one grid of sides, columns and tiers, so that everything which counts or draws cages serves zones too.
A side that is shorter, lower or missing leaves places of that grid empty.
"""

from typing import Literal, Self

from pydantic import Field, model_validator

from flockear.farm.values import MAX_SIZE_M, MIN_SIZE_M, Part, Size

MAX_COLUMNS, MAX_TIERS = 999, 20  # what a cage's name has room for, and more than any house has
HEN_HEIGHT_M = 0.6  # of a floor's zones: a head, at the litter or on a drinker line


class Wall(Part):
    """One side of an aisle, where it has fewer cages than the other."""

    first_column: int = Field(default=1, ge=1)
    last_column: int | None = Field(default=None, ge=1)
    tiers: int | None = Field(default=None, ge=1)


class Cages(Part):
    """The grid on both sides of an aisle. In an aviary or on a floor its places are zones, between which hens move."""

    kind: Literal["cages", "aviary", "floor"] = "cages"
    columns: int = Field(ge=1, le=MAX_COLUMNS)
    tiers: int = Field(ge=1, le=MAX_TIERS)
    width_m: Size
    height_m: Size
    depth_m: Size
    floor_gap_m: float = Field(ge=0, le=10)
    sides: Literal["both", "left", "right"] = "both"
    left: Wall | None = None
    right: Wall | None = None

    @property
    def noun(self) -> str:
        return "cage" if self.kind == "cages" else "zone"

    def extents(self) -> list[tuple[range, int]]:
        """For the left side and then the right: the columns that it has, counted from 0, and its tiers."""
        walls = {"left": self.left or Wall(), "right": self.right or Wall()}
        return [
            (range(wall.first_column - 1, wall.last_column or self.columns), wall.tiers or self.tiers)
            if self.sides in ("both", name)
            else (range(0), 0)
            for name, wall in walls.items()
        ]

    @model_validator(mode="after")
    def _sides_fit_the_grid(self) -> Self:
        for name, (columns, tiers) in zip(("left", "right"), self.extents(), strict=True):
            if not getattr(self, name):
                continue
            if not tiers:
                raise ValueError(f"it describes the {name} side, but sides is {self.sides}; remove one of the two")
            if not columns or columns.stop > self.columns or tiers > self.tiers:
                raise ValueError(
                    f"the {name} side has columns {columns.start + 1} to {columns.stop} and {tiers} tiers; "
                    f"keep them within the aisle's {self.columns} columns and {self.tiers} tiers"
                )
        return self


class Floor(Part):
    """A strip of open floor. Its centre line parts the zones of side L from those of side R."""

    length_m: float = Field(ge=1, le=999)
    width_m: float = Field(ge=1, le=2 * MAX_SIZE_M)
    zone_m: float = Field(default=3, ge=1, le=MAX_SIZE_M)  # along the strip, at most

    def as_aisle(self) -> dict[str, object]:
        """The keys of an aisle with the narrowest walkway, which the zones on each side share."""
        columns, depth_m = -(-self.length_m // self.zone_m), (self.width_m - MIN_SIZE_M) / 2
        sizes_m = {"width_m": self.length_m / columns, "height_m": HEN_HEIGHT_M, "depth_m": depth_m, "floor_gap_m": 0}
        return {"width_m": MIN_SIZE_M, "cages": {"kind": "floor", "columns": int(columns), "tiers": 1, **sizes_m}}

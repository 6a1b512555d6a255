"""The kinds of value in a farm file, with their limits."""

import re
from datetime import date, time
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

FIRST_YEAR, LAST_YEAR = 1970, 2099  # the times that a message can carry
MAX_ID = 40  # characters
MIN_SIZE_M, MAX_SIZE_M = 0.1, 10  # no hen fits in less, and no aisle or cage is wider


def _in_this_age(day: date) -> date:
    if not FIRST_YEAR <= day.year <= LAST_YEAR:
        raise ValueError(f"write a year from {FIRST_YEAR} to {LAST_YEAR}")
    return day


# Ids become parts of cage names, Redis keys, metric labels and file names.
Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=MAX_ID)]
Size = Annotated[float, Field(ge=MIN_SIZE_M, le=MAX_SIZE_M)]
Coordinate = Annotated[float, Field(ge=-1000, le=1000)]
Point = tuple[Coordinate, Coordinate, Coordinate]
Angle = Annotated[float, Field(ge=-360, le=360)]
Clock = Annotated[time, BeforeValidator(lambda text: re.sub(r"^(?=\d:)", "0", text) if isinstance(text, str) else text)]
Day = Annotated[date, AfterValidator(_in_this_age)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

"""Farms of any size, made of the simulator's example aisle."""

from pathlib import Path
from typing import Any

import yaml

from flockear.simulation.examples import example_farm


def aisles_like_example(count: int, *, per_house: int = 8, layout: str = "spread") -> dict[str, Any]:
    """A farm file's contents, with one array in each aisle."""
    farm = example_farm(layout).model_dump(mode="json", exclude_defaults=True)
    house = farm["houses"].pop()
    aisle = house["aisles"][0]
    for number in range(count):
        h, a = number // per_house + 1, number % per_house + 1
        if a == 1:
            farm["houses"].append(house | {"id": f"h{h}", "aisles": []})
        array = aisle["arrays"][0] | {"id": f"h{h}-a{a}", "source": f"h{h}-a{a}.wav"}
        farm["houses"][-1]["aisles"].append(aisle | {"id": f"a{a}", "arrays": [array]})
    return farm


def write_farm(path: Path, farm: dict[str, Any]) -> Path:
    path.write_text(yaml.safe_dump(farm))
    return path

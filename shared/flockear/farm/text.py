"""Writes a farm as YAML that a person can go on editing."""

from collections.abc import Sequence
from typing import Any

import yaml

from flockear.farm.parts import Aisle, Array, Farm
from flockear.farm.values import Part


def farm_text(farm: Farm) -> str:
    """`load_farm` reads it back as the same farm. It holds any password that is in a `source`."""
    houses = [_keys(house, "aisles") | {"aisles": list(map(_aisle, house.aisles))} for house in farm.houses]
    return _yaml(_keys(farm, "houses") | {"houses": houses})


def arrays_text(arrays: Sequence[Array]) -> str:
    return _yaml({"arrays": list(map(_array, arrays))})


def _aisle(aisle: Aisle) -> dict[str, Any]:
    keys = _keys(aisle, "arrays", "width_m", "cages") | {"floor": _keys(aisle.floor)} if aisle.floor else None
    return (keys or _keys(aisle, "arrays")) | {"arrays": list(map(_array, aisle.arrays))}


def _array(array: Array) -> dict[str, Any]:
    return _keys(array, "mics_m") | {"board": _keys(array.board)} if array.board else _keys(array)


def _keys(part: Part, *left_out: str) -> dict[str, Any]:
    return part.model_dump(mode="json", exclude_defaults=True, exclude=set(left_out))


def _yaml(keys: dict[str, Any]) -> str:
    return yaml.dump(keys, Dumper=yaml.CSafeDumper, default_flow_style=None, sort_keys=False, width=120)

"""Reads farm.yaml, and says in one line what is wrong with it."""

import difflib
import os
import reprlib
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails
from yaml.scanner import ScannerError

from flockear.errors import InputError
from flockear.farm.parts import Farm
from flockear.farm.values import Part

MAX_BYTES = 4_000_000  # about 20,000 arrays
MAX_DEPTH = 20  # a valid file nests 9 deep
MAX_VALUES = 1_000_000  # with aliases expanded
VALUE_CHARACTERS = 32  # a longer text counts as several values, since an alias repeats all of it
MAX_KEY_SHOWN = 60  # characters

FIXES = {
    "string_pattern_mismatch": "use only letters, digits, - and _",
    "time_parsing": 'write a 24-hour time such as "04:00"',
    "zoneinfo_str": "write an IANA time zone such as Europe/London",
    "model_type": "write it as indented `key: value` lines",
    "list_type": "write it as a list",
}


class _Loader(yaml.CBaseLoader):
    """Leaves every value as text, for the farm's types to read. YAML's own guesses make 20:00 into 1200."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(
                    problem="a key must be a word, not a list or map", problem_mark=key.start_mark
                )
            if key.value in seen:
                problem = f"{key.value[:MAX_KEY_SHOWN]} is given twice; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        mapping = super().construct_mapping(node, deep)
        merged = mapping.pop("<<") if isinstance(mapping.get("<<"), dict) else {}
        return {key: value for key, value in (merged | mapping).items() if value not in ("", "null", "~")}


def load_farm(path: str | os.PathLike[str]) -> Farm:
    """Raises InputError. A relative `source` stays as written: it is relative to the file's folder."""
    try:
        with Path(path).open("rb") as file:
            text = file.read(MAX_BYTES + 1)
        _check_size(text)
        return Farm.model_validate(yaml.load(text, _Loader) or {})
    except OSError as error:
        raise InputError(f"{path}: cannot read the farm file: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = f" line {error.problem_mark.line + 1}:" if error.problem_mark else ""
        fix = "; check the indents, and use no tabs or no-break spaces" if isinstance(error, ScannerError) else ""
        raise InputError(f"{path}:{line} not a valid farm file: {error.problem}{fix}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not YAML text; save the farm file as UTF-8") from error
    except ValidationError as error:
        # A misspelt key also shows as a missing one, so it goes first.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise InputError(f"{path}: {_describe(first)}") from None


def _check_size(text: bytes) -> None:
    """Refuse, before it is built, a file that is too long, too deep, or that aliases would make enormous."""
    if len(text) > MAX_BYTES:
        raise yaml.MarkedYAMLError(problem=f"it is larger than {MAX_BYTES:,} bytes")
    values = 0
    anchored: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        values += anchored.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = 1 + len(event.value) // VALUE_CHARACTERS
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            anchored[anchor] = values - before
        if len(opened) > MAX_DEPTH or values > MAX_VALUES:
            problem = f"it nests more than {MAX_DEPTH} deep or holds more than {MAX_VALUES:,} values"
            raise yaml.MarkedYAMLError(problem=problem)


def _describe(problem: ErrorDetails) -> str:
    steps = [f"[{part}]" if isinstance(part, int) else f".{part[:MAX_KEY_SHOWN]}" for part in problem["loc"]]
    key = "".join(steps).lstrip(".")
    if problem["type"] == "missing":
        return f"{key} is missing; add it"
    if problem["type"] == "extra_forbidden":
        known = {name for part in Part.__subclasses__() for name in part.model_fields} - {problem["loc"][-1]}
        close = difflib.get_close_matches(steps[-1][1:], sorted(known), n=1)
        return f"{key} is not a known key here; " + (f"did you mean {close[0]}?" if close else "remove it")
    fix = FIXES.get(problem["type"]) or problem["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    # A whole mapping is never echoed: its `source` may hold a password.
    if isinstance(problem["input"], dict) or not key or "source" in problem["loc"]:
        return f"{key or 'the top level'}: {fix}"
    return f"{key} is {reprlib.repr(problem['input'])}; {fix}"

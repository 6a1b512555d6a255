"""Finds a user's labelled recordings, and splits them so that no recording is on both sides."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from flockear.audio.recordings import find_recordings
from flockear.errors import InputError
from flockear.messages import Label
from flockear.tables import read_table
from flockear.training.labels import Mark, label_in, label_named, read_marks

SPLITS = ("train", "val", "test")
SPLIT_NAMES = {name: name for name in SPLITS} | {"training": "train", "validation": "val", "valid": "val"}
DEALING = ("train", "val", "test", "train", "train")  # the cough paper's 60, 20 and 20%, filling each split early
LAYOUTS = "folders named cough, normal and noise; a files.csv; or recordings with label files of the same name"


@dataclass(frozen=True)
class Recording:
    """It has one `label` for all its sounds, or `marks`; then a sound that is not marked is noise."""

    path: Path
    group: str  # what it was cut from; a group stays in one split
    label: Label | None = None
    marks: tuple[Mark, ...] = ()
    split: str = ""


def read_corpus(sources: Sequence[Path]) -> list[Recording]:
    """Each source is a files.csv, a folder or one labelled recording. Raises InputError.

    A folder or table is split on its own and always alike, so `evaluate` holds out what `train` held out.
    """
    loose: list[Recording] = []
    sets = [loose]
    for source in sources:
        if not source.exists():
            raise InputError(f"{source}: no such file or folder")
        table = source / "files.csv" if source.is_dir() else source
        if table.is_file() and table.suffix.lower() in (".csv", ".tsv"):
            sets.append(list(_listed(table)))
        elif source.is_dir():
            sets.append(list(_found(source)))
        else:
            loose += _found(source)
    recordings: dict[Path, Recording] = {}
    for recording in (recording for found in sets for recording in _with_splits(found)):
        first = recordings.setdefault(recording.path.resolve(), recording)
        if (first.label, first.split) != (recording.label, recording.split):
            raise InputError(f"{recording.path} is given twice, with different labels or splits; keep one")
    if not recordings:
        raise InputError(f"{', '.join(map(str, sources))}: no labelled audio; give {LAYOUTS}")
    return list(recordings.values())


def _listed(table: Path) -> Iterator[Recording]:
    for row in read_table(table, ["file", "label"]):
        path = row.file("file")
        if row["split"] and row["split"].lower() not in SPLIT_NAMES:
            raise row.error(f"split is {row['split']!r}; write train, val or test, or leave it empty")
        group = row["recording"] or PureWindowsPath(row["file"]).as_posix()
        yield Recording(path, group, label_in(row, "label"), split=SPLIT_NAMES.get(row["split"].lower(), ""))


def _found(source: Path) -> Iterator[Recording]:
    root = source if source.is_dir() else source.parent
    label_files = defaultdict(list)
    for path in sorted(source.rglob("*") if source.is_dir() else root.iterdir()):
        if path.suffix.lower() == ".txt":
            stem = re.sub(r"(\.Table\.\d+)?\.selections$", "", path.stem)  # Raven's own ending
            label_files[path.parent / stem].append(path)
    for path in find_recordings([source]):
        relative = path.relative_to(root)
        folders = [root.resolve().name, *relative.parent.parts][::-1]
        split = next((SPLIT_NAMES[name.lower()] for name in folders if name.lower() in SPLIT_NAMES), "")
        if beside := label_files[path.with_suffix("")] + label_files[path]:
            marks = sorted({mark for label_file in beside for mark in read_marks(label_file)})
            yield Recording(path, str(relative), marks=tuple(marks), split=split)
        elif label := next(filter(None, map(label_named, folders)), None):
            # Clips in a folder under the class's, as in cough/night-3/1.wav, come from one recording.
            nested = not label_named(folders[0]) and folders[0].lower() not in SPLIT_NAMES
            yield Recording(path, folders[0] if nested else str(relative), label, split=split)
        else:
            raise InputError(f"{path} has no label; give {LAYOUTS}")


def _with_splits(recordings: list[Recording]) -> list[Recording]:
    """Deals out the groups that have no split, those with the same classes together, in an order set by their names."""
    splits: dict[str, str] = {}
    classes: dict[str, set[Label]] = defaultdict(set)
    for recording in recordings:
        if recording.split and splits.setdefault(recording.group, recording.split) != recording.split:
            raise InputError(f"the clips of {recording.group} are in two splits; put them all in one")
        classes[recording.group] |= {recording.label} if recording.label else {mark.label for mark in recording.marks}
    dealt: dict[Label, int] = defaultdict(int)
    for group in sorted(classes.keys() - splits.keys(), key=lambda name: hashlib.sha256(name.encode()).digest()):
        stratum: Label = min(classes[group], default="noise")  # cough, where it has any
        splits[group] = DEALING[dealt[stratum] % len(DEALING)]
        dealt[stratum] += 1
    return [replace(recording, split=splits[recording.group]) for recording in recordings]

"""How well clusters agree with labels."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import normalized_mutual_info_score

from flockear.behavior.model import UNKNOWN


class Scores(NamedTuple):
    accuracy: float  # under the best pairing of one cluster to one label; `unknown` pairs with none
    nmi: float  # 2 I(labels; clusters) / (H(labels) + H(clusters))
    named_accuracy: float  # the share of calls whose name is their label
    named_share: float  # of the calls, that got a name: neither `unknown` nor a cluster's number
    confusion: dict[str, dict[str, int]]  # by label, then by cluster


def is_named(behavior: str) -> bool:
    return not re.fullmatch(rf"{UNKNOWN}|(cluster-)?\d+", behavior)


def score(labels: Sequence[str], clusters: Sequence[Hashable]) -> Scores:
    tags = [str(cluster) for cluster in clusters]
    columns = sorted(set(tags), key=lambda tag: (tag == UNKNOWN, tag))
    confusion = {label: dict.fromkeys(columns, 0) for label in sorted(set(labels))}
    for label, tag in zip(labels, tags, strict=True):
        confusion[label][tag] += 1
    counts = np.array([[count * (tag != UNKNOWN) for tag, count in row.items()] for row in confusion.values()])
    return Scores(
        accuracy=float(counts[linear_sum_assignment(counts, maximize=True)].sum() / len(labels)),
        nmi=float(normalized_mutual_info_score(labels, tags)),
        named_accuracy=sum(row.get(label, 0) for label, row in confusion.items()) / len(labels),
        named_share=sum(map(is_named, tags)) / len(labels),
        confusion=confusion,
    )


def mean_and_range(values: Sequence[float], shape: str) -> str:
    spread = f" ({min(values):{shape}} to {max(values):{shape}})" if len(values) > 1 else ""
    return f"{np.mean(values):{shape}}{spread}"


def confusion_table(scores: Scores) -> str:
    """A row for each label, and a column for each cluster."""
    rows = [["label", *next(iter(scores.confusion.values()))]]
    rows += [[label, *map(str, counts.values())] for label, counts in scores.confusion.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)

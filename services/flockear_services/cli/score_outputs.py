"""Shows a model's scores: tables for the terminal, and the precision-recall plot."""

import json
from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure

from flockear.recognition.model import Model
from flockear.training.scores import ANSWERS, Scores


def show(scores: Scores, model: Model, *, plot: Path, as_json: bool) -> None:
    """Prints the scores, then writes the plot if there are coughs to plot."""
    summary = scores.summary()
    if as_json:
        click.echo(json.dumps({"model": model.name, "threshold": model.head.threshold} | summary))
    else:
        lines = [f"Model {model.name}, threshold {model.head.threshold:g}", ""]
        lines.append(_row("", "sounds", "precision", "recall", "F1"))
        lines += [_row(label, *figures.values()) for label, figures in summary["classes"].items()]
        lines += [_row("macro", "", "", "", summary["macro_f1"]), "", _row("true \\ said", *ANSWERS)]
        lines += [_row(label, *counts.values()) for label, counts in summary["confusion"].items()]
        if summary["false_cough_share"] is not None:
            share, hourly = summary["false_cough_share"], summary["false_coughs_per_hour"]
            lines += ["", f"False coughs: {share:.1%} of other sounds, {hourly:.0f} an hour"]
        click.echo("\n".join(lines))
    if "cough" in scores.truths:
        _plot(scores, model).savefig(plot, format="png")
        click.echo(f"Wrote the precision-recall plot to {plot}", err=True)


def _row(name: str, *cells: object) -> str:
    texts = ("-" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    return f"{name:<12}" + "".join(f"{text:>10}" for text in texts)


def _plot(scores: Scores, model: Model) -> Figure:
    """A cough that the detector missed is never recalled, so the curve may stop short of 1."""
    probabilities, coughs = np.array(scores.cough_probabilities), np.array(scores.truths) == "cough"
    detected = np.flatnonzero([answer is not None for answer in scores.answers])
    hits = np.cumsum(coughs[detected[np.argsort(-probabilities[detected])]])
    figure = Figure((5, 4.5), dpi=120, layout="constrained")
    axes = figure.subplots()
    axes.plot(hits / coughs.sum(), hits / np.arange(1, len(hits) + 1))
    cough = scores.summary()["classes"]["cough"]
    if cough["precision"] is not None:
        axes.plot(cough["recall"], cough["precision"], "o", label=f"threshold {model.head.threshold:g}")
        axes.legend(loc="lower left")
    axes.set(xlabel="Cough recall", ylabel="Cough precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.set_title(model.name, parse_math=False)
    axes.grid(alpha=0.3)
    return figure

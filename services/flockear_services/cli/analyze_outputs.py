"""Everything that `analyze` writes: rows as they come, then the summary, the hearing and the report."""

import json
import sys
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import click
from tqdm import tqdm

from flockear.api.analyze import Analysis
from flockear.pipeline.annotations import Annotations, Program
from flockear.pipeline.backtest import Backtest
from flockear.pipeline.csv_tables import SOUND_COLUMNS, Table, sound_row, write_hearing
from flockear.pipeline.recording import Recording
from flockear.pipeline.rows import hearing_of, sounds_of
from flockear.pipeline.stages import Findings
from flockear.pipeline.summary import dated_line, summary_lines


class Paths(NamedTuple):
    csv: Path | None
    hearing: Path | None
    report: Path | None
    raven: Path | None
    audacity: Path | None


class Outputs:
    def __init__(
        self, analysis: Analysis, paths: Paths, advance_s: Callable[[float], object], *, as_json: bool
    ) -> None:
        self.tally, self.paths, self.advance_s, self.as_json = analysis.tally, paths, advance_s, as_json
        self.begun: set[Recording] = set()
        self.backtest = Backtest(self.tally.farm) if self.tally.farm else None
        self.table = Table(paths.csv, SOUND_COLUMNS) if paths.csv else None
        programs: dict[Program, Path | None] = {"raven": paths.raven, "audacity": paths.audacity}
        self.annotations = [Annotations(name, path, analysis.recordings) for name, path in programs.items() if path]
        self.report = None
        if paths.report:
            from flockear.report.page import Report  # its imports would add a fifth to start-up

            self.report = Report(self.tally)

    def hear(self, recording: Recording, findings: Findings) -> None:
        """Findings that are not yet settled, which is how spike detection takes them."""
        self.advance_s(findings.sounds.seconds)
        if recording not in self.begun:
            self.begun.add(recording)
            tqdm.write(dated_line(recording, self.tally.timezone), sys.stderr)
        if self.backtest:
            self.backtest.add(findings.sounds)
            for place in findings.located:
                self.backtest.add(place)

    def add(self, recording: Recording, findings: Findings) -> None:
        if self.report:
            for cough, located in zip_longest(findings.coughs, findings.located):
                self.report.samples.add(recording.file, cough, located)
        if self.as_json or self.table or self.annotations:
            self._write_rows(recording, findings)

    def finish(self) -> None:
        """With JSON on standard output, the summary goes to standard error. If nothing was read, no file changes."""
        if not self.tally.recordings:
            return
        spikes = self.backtest.spikes() if self.backtest else []
        for line in summary_lines(self.tally, spikes):
            click.echo(line, err=self.as_json)
        for sentence in self.tally.wiring.values():
            click.echo(sentence, err=True)
        if self.paths.hearing:
            write_hearing(self.paths.hearing, hearing_of(self.tally))
        if self.report and self.paths.report:
            self.report.write(self.paths.report, spikes)
            click.echo(f"Report: {self.paths.report}", err=self.as_json)

    def _write_rows(self, recording: Recording, findings: Findings) -> None:
        sounds = list(sounds_of(recording, findings, self.tally.timezone))
        if self.as_json:
            sys.stdout.write("".join(f"{json.dumps(sound.as_dict())}\n" for sound in sounds))
        if self.table:
            self.table.write(map(sound_row, sounds))
        for annotations in self.annotations:
            annotations.write(recording, sounds)

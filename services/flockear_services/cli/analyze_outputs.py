"""Everything that `analyze` writes: rows as they come, then the summary and the report."""

import json
import sys
from datetime import UTC
from itertools import zip_longest
from pathlib import Path

import click

from flockear.farm import Farm
from flockear.pipeline.backtest import Backtest
from flockear.pipeline.rows import CsvRows, sounds_of
from flockear.pipeline.stages import Findings, Recording
from flockear.pipeline.summary import Summary


class Outputs:
    def __init__(self, farm: Farm | None, *, as_json: bool, csv_path: Path | None, report_path: Path | None) -> None:
        self.as_json, self.report_path = as_json, report_path
        self.timezone = farm.timezone if farm else UTC
        self.summary = Summary()
        self.backtest = Backtest(farm) if farm else None
        self.table = CsvRows(csv_path) if csv_path else None
        self.report = None
        if report_path:
            from flockear.report.page import Report  # its imports would add a fifth to start-up

            self.report = Report(farm)

    def add(self, recording: Recording, findings: Findings) -> None:
        self.summary.add(recording, findings)
        if self.backtest:
            self.backtest.add(findings.sounds)
            for place in findings.located:
                self.backtest.add(place)
        if self.report:
            self.report.add_sounds(str(recording.source), findings.sounds)
            for cough, located in zip_longest(findings.coughs, findings.located):
                self.report.add_cough(str(recording.source), cough, located)
        if self.as_json:
            sounds = sounds_of(recording, findings, self.timezone)
            sys.stdout.write("".join(f"{json.dumps(sound.as_dict())}\n" for sound in sounds))
        if self.table:
            self.table.write(sounds_of(recording, findings, self.timezone))

    def finish(self) -> None:
        """With JSON on standard output, the summary goes to standard error."""
        if not self.summary.heard_s:
            return
        spikes = [(s.sentence(self.timezone), s.cages) for s in self.backtest.spikes()] if self.backtest else []
        for line in self.summary.lines([sentence for sentence, _ in spikes] if self.backtest else None):
            click.echo(line, err=self.as_json)
        if self.report and self.report_path:
            self.report.write(self.report_path, spikes)
            click.echo(f"Report: {self.report_path}", err=self.as_json)

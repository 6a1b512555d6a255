"""A service's log: one JSON object a line, on standard error."""

import logging
from typing import Any

import structlog

OWN = "service"  # not the package's name, under which faust files the chatter of classes that we derive
REPEAT_S = 10  # while a broker is away, aiokafka says so dozens of times a second


class _Repeats(logging.Filter):
    """Lets each line of a library's source speak once in a while."""

    def __init__(self) -> None:
        self.said_at: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        source = record.pathname, record.lineno
        if record.name != OWN and record.created - self.said_at.get(source, 0) < REPEAT_S:
            return False
        self.said_at[source] = record.created
        return True


def log_as_json(service: str, level: str) -> None:
    """Libraries' warnings take the same form."""
    stamps: list[Any] = [
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper("iso"),
        lambda _logger, _method, event: event | {"service": service},
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        [*stamps, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger(OWN),
    )
    handler = logging.StreamHandler()
    render = structlog.processors.JSONRenderer()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(render, foreign_pre_chain=stamps))
    handler.addFilter(_Repeats())
    logging.basicConfig(handlers=[handler], level=logging.ERROR if level == "error" else logging.WARNING, force=True)
    logging.getLogger(OWN).setLevel(level.upper())
    logging.captureWarnings(True)

"""`flockear dead-letters`"""

import asyncio
import json
from datetime import UTC, datetime

import click

from flockear_services.cli.serve import SERVICES
from flockear_services.runtime.options import json_option
from flockear_services.streaming.bus import Publisher, ensure_topics
from flockear_services.streaming.dead_letters import letters, replay, replay_group
from flockear_services.streaming.kafka_settings import KafkaSettings, kafka_options
from flockear_services.streaming.topics import DEAD, HELD

SHELVES = [(shelf, service) for shelf in (DEAD, HELD) for service in SERVICES if service != "ingest"]


@click.group()
def command() -> None:
    """List or replay the messages that services have set aside."""


@command.command("list")
@json_option
@kafka_options
def list_letters(as_json: bool, kafka: KafkaSettings) -> None:
    """Show each message that has not been replayed, and why it was set aside."""

    async def show() -> None:
        await ensure_topics(kafka)
        count = 0
        for shelf, service in SHELVES:
            async for letter in letters(kafka, shelf, group=replay_group(shelf, service)):
                if letter.service == service:
                    time = datetime.fromtimestamp(letter.timestamp_ms / 1000, UTC).isoformat(timespec="seconds")
                    row = {"time": time, "topic": shelf.name, "service": service, "reason": letter.reason}
                    click.echo(json.dumps(row) if as_json else f"{time}  {shelf.name}  {service}  {letter.reason!r}")
                    count += 1
        click.echo(f"{count} set aside.", err=True)

    asyncio.run(show())


@command.command("replay")
@kafka_options
def replay_letters(kafka: KafkaSettings) -> None:
    """Put each one back on the topic that it came from. One that fails again is set aside again."""

    async def send() -> list[tuple[int, int]]:
        async with Publisher(kafka) as publisher:
            await publisher.connect()
            return [await replay(publisher, shelf, service) for shelf, service in SHELVES]

    replayed, expired = map(sum, zip(*asyncio.run(send()), strict=True))
    click.echo(f"{replayed} replayed." + f" The audio of {expired} more has expired." * bool(expired), err=True)

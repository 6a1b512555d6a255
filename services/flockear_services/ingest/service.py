"""microphones and recordings -> audio"""

import asyncio
import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from flockear.audio.clock import parse_start, parse_zone
from flockear.errors import InputError
from flockear.farm.file import load_farm
from flockear.messages import Chunk
from flockear_services.ingest.live import LiveSource
from flockear_services.ingest.recorded import RecordedSender
from flockear_services.ingest.recording_series import RecordingSeries
from flockear_services.ingest.room import Room
from flockear_services.ingest.sources import Source, choose_arrays, find_source, merge_shared
from flockear_services.ingest.spool import open_spools
from flockear_services.ingest.streams import read_stream
from flockear_services.runtime.options import PATH, arrays_option, farm_option, setting, source_option
from flockear_services.runtime.service import Service, log, service_options
from flockear_services.streaming.bus import Publisher
from flockear_services.streaming.clock import Clock
from flockear_services.streaming.kafka_settings import KafkaSettings, kafka_options

SPOOL = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state") / "flockear/spool"
WATCH_S = 1  # between looks at the sound cards
CARD_STUCK_S = 30  # longer than the wait between attempts
SPARE_THREADS = 4  # for the spools and name look-ups


@click.command()
@farm_option()
@arrays_option
@source_option
@setting("--start", show_default="their own", help="When files or standard input began: an ISO 8601 time, or `now`.")
@setting("--timezone", show_default="the farm's", help="Of the clock that dated the files, as UTC or +08:00.")
@setting("--realtime", is_flag=True, help="Send files at the speed at which they were recorded.")
@setting("--stay", is_flag=True, help="Keep running once files or standard input have been sent.")
@setting("--spool", "spool_path", type=PATH, default=SPOOL, help="Where live audio waits while Kafka is away.")
@setting("--spool-mib", type=click.IntRange(1), default=1024, help="Its size, shared by the live arrays.")
@kafka_options
@service_options("ingest", port=9101)
def command(
    farm_path: Path,
    array_ids: tuple[str, ...],
    source: str | None,
    start: str | None,
    timezone: str | None,
    realtime: bool,
    stay: bool,
    spool_path: Path,
    spool_mib: int,
    kafka: KafkaSettings,
    service: Service,
) -> None:
    """Cut each array's audio into chunks, and send them to Kafka."""
    farm = load_farm(farm_path)
    arrays = choose_arrays(farm, array_ids, source)
    sources = merge_shared(find_source(array, farm_path.parent, source) for array in arrays)
    zone = parse_zone(timezone) if timezone else farm.timezone
    start_sample = None if start is None else parse_start(start, zone)
    if start and not any(each.kind in ("files", "stdin") for each in sources):
        raise InputError("--start dates files and standard input; devices and URLs follow the clock, so leave it out")

    stop = threading.Event()
    failures: list[InputError] = []

    def passed_over(error: InputError) -> None:
        log.error("recording passed over", reason=str(error))
        failures.append(error)

    recorded: list[RecordingSeries | Iterator[Chunk]] = []
    streams: list[Source] = []
    for each in sources:
        if each.kind == "files":
            paced = stop if realtime else None
            recorded.append(
                RecordingSeries(each, farm.timezone, passed_over, start=start_sample, zone=zone, paced_until=paced)
            )
        elif each.kind == "stdin" and start_sample is not None:
            recorded.append(_piped_chunks(each, start_sample, stop))
        else:
            streams.append(each)
    spools = open_spools(spool_path.expanduser(), [array for each in streams for array in each.arrays], spool_mib)
    clock = Clock()
    room = Room(Publisher(kafka, clock.now_s), farm, clock)
    live = [LiveSource(each, {array.id: spools[array.id] for array in each.arrays}, service, room) for each in streams]

    service.run(_ingest(service, room, live, recorded, stop, stay=stay))
    if failures and not stay:
        more = f" (and {len(failures) - 1} more in the log)" if len(failures) > 1 else ""
        raise InputError(f"{failures[0]}{more}")


async def _ingest(
    service: Service,
    room: Room,
    live: list[LiveSource],
    recorded: list[RecordingSeries | Iterator[Chunk]],
    stop: threading.Event,
    *,
    stay: bool,
) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(len(recorded) + SPARE_THREADS))
    service.health.ready = True  # without Kafka too: that is what the spool is for
    try:
        async with room.publisher, asyncio.TaskGroup() as tasks:
            beside = [
                tasks.create_task(service.retry_until_available(room.watch)),
                tasks.create_task(_watch(service, live)),
            ]
            sender = RecordedSender(service, room)
            work = [*(source.run() for source in live), *map(sender.send, recorded)]
            await asyncio.wait([tasks.create_task(each) for each in work])
            for task in [] if stay else beside:
                task.cancel()
    except* InputError as errors:
        raise errors.exceptions[0] from None
    finally:
        stop.set()


async def _watch(service: Service, live: list[LiveSource]) -> None:
    """A read from a sound card has no timeout. If its driver hangs, only a restart helps, so the beats stop."""
    cards = [each.capture for each in live if each.capture.source.kind == "device"]
    while True:
        if all(time.monotonic() - card.active_at < CARD_STUCK_S for card in cards):
            service.health.beat()
        await asyncio.sleep(WATCH_S)


def _piped_chunks(source: Source, start_sample: int, stop: threading.Event) -> Iterator[Chunk]:
    try:
        yield from source.cut(read_stream(source, stop), start_sample)
    except InputError as error:
        raise InputError(f"{source.label}: {error}") from error

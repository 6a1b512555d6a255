"""What ingest costs: reading an hour, sending it to a real Kafka, and listening to many live streams."""

import asyncio
import json
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import click
import numpy as np
import soundfile

from bench.commands import usage
from deploy.local.processes import LOOPBACK, FlockEarService, free_port, http_get, wait_for
from deploy.local.servers import Kafka
from flockear.audio import RATE
from flockear.audio.recordings import read_blocks
from flockear.chunking.chunks import cut_chunks
from flockear.simulation.examples import example_farm
from flockear.simulation.scenes import Scene
from flockear.simulation.settings import Settings

PACKET_S = 0.125  # of the live streams
WARM_UP_S = 12  # two chunks


def write_farm(path: Path, sources: list[str]) -> Path:
    farm = example_farm().model_dump(mode="json")
    aisle = farm["houses"][0]["aisles"][0]
    farm["houses"][0]["aisles"] = [
        aisle | {"id": f"a{number}", "arrays": [aisle["arrays"][0] | {"id": f"a{number}", "source": source}]}
        for number, source in enumerate(sources)
    ]
    path.write_text(json.dumps(farm))
    return path


def cutting_s(path: Path) -> float:
    began_s = time.process_time()
    for _ in cut_chunks(read_blocks(path), array="a"):
        pass
    return time.process_time() - began_s


def total(service: FlockEarService, metric: str) -> float:
    lines = http_get(f"{service.url}/metrics").splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(f"flockear_ingest_{metric}_seconds_total"))


async def serve(port: int, header: bytes, packet: bytes) -> None:
    async def stream(_: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        due_s = time.monotonic()
        writer.write(header)
        with suppress(OSError):
            while True:
                due_s += PACKET_S
                await asyncio.sleep(due_s - time.monotonic())
                writer.write(packet)
                await writer.drain()
        writer.close()
        with suppress(OSError):
            await writer.wait_closed()

    await (await asyncio.start_server(stream, LOOPBACK, port, backlog=1024)).serve_forever()


@click.command()
@click.option("--arrays", default=40, help="Live streams into one process.")
@click.option("--seconds", default=20, help="For which they are measured.")
def main(arrays: int, seconds: int) -> None:
    minute = np.rint(Scene(example_farm(), Settings()).audio(60) * 32767).astype(np.int16)
    with tempfile.TemporaryDirectory() as scratch, Kafka(Path(scratch) / "kafka") as kafka:
        folder = Path(scratch)
        with soundfile.SoundFile(folder / "hour.wav", "w", RATE, minute.shape[1]) as file:
            for _ in range(60):
                file.write(minute)
        runs_s = sorted(cutting_s(folder / "hour.wav") for _ in range(3))
        click.echo("An hour read and cut into chunks, three runs: {:.2f}, {:.2f}, {:.2f} CPU-s".format(*runs_s))

        env = {"FLOCKEAR_KAFKA_BROKERS": kafka.wait().brokers, "FLOCKEAR_SPOOL": str(folder / "spool")}
        farm = write_farm(folder / "hour.yaml", ["hour.wav"])
        with FlockEarService("ingest", folder, env, "--farm", farm, "--stay", "--kafka-audio-mib", "4096") as service:
            wait_for(lambda: "all sent" in service.log.read_text(), "the hour to be sent")
            click.echo("An hour sent to Kafka, start-up included: {:.1f} CPU-s, {:.0f} MB".format(*usage([service])))

        with (folder / "hour.wav").open("rb") as hour:
            stream = serve(port := free_port(), hour.read(44), minute[: int(PACKET_S * RATE)].tobytes())
        threading.Thread(target=asyncio.run, args=[stream], daemon=True).start()
        farm = write_farm(folder / "live.yaml", [f"tcp://{LOOPBACK}:{port}/{number}" for number in range(arrays)])
        with FlockEarService("ingest", folder, env, "--farm", farm) as service:
            service.wait()
            time.sleep(WARM_UP_S)
            before_s, heard_s = usage([service])[0], total(service, "audio")
            time.sleep(seconds)
            after_s, megabytes, _ = usage([service])
            click.echo(
                f"{arrays} live arrays: {(after_s - before_s) / seconds:.1%} of a core, {megabytes:.0f} MB; "
                f"{total(service, 'audio') - heard_s:.0f} s heard, {total(service, 'gap'):.1f} s of gaps"
            )


if __name__ == "__main__":
    main()

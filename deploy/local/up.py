"""`make up`: the servers, the services and a simulated house, on loopback, until Ctrl-C."""

import fcntl
import signal
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import click

from deploy.local.history import seed_history
from deploy.local.install import ROOT
from deploy.local.processes import FLOCKEAR, LOOPBACK, FlockEarService, Process, free_port, wait_for
from deploy.local.servers import Kafka, Prometheus, Redis
from deploy.local.stack import PROCESSING
from flockear.farm.file import load_farm

SICK_CAGE = "h1/a1/L007-3"
NAMES = ("ingest", *PROCESSING, "console")
USUAL_PORTS = {"prometheus": 9090, "pages": 8080} | {name: 9101 + number for number, name in enumerate(NAMES)}
RESTART_S = 3  # between looks at the processes, so one that cannot start does not spin


def start(folder: Path, stack: ExitStack, ports: dict[str, int]) -> list[Process]:
    """Returns once everything is ready, and has said where to look."""

    def started(*processes: Process) -> list[Process]:
        return [process.wait() for process in [stack.enter_context(process) for process in processes]]

    port, logs = free_port(), folder / "logs"
    flock = ["--hour", "dusk", "--sick", SICK_CAGE]
    simulate = [FLOCKEAR, "simulate", str(folder), "--live", "--replace", *flock, "--port", str(port)]
    targets = {f"flockear-{name}": [ports[name]] for name in NAMES}
    kafka, redis = Kafka(folder / "kafka"), Redis(folder / "redis")
    prometheus = Prometheus(folder / "prometheus", targets, port=ports["prometheus"], interval="5s")
    (folder / "farm.yaml").unlink(missing_ok=True)  # it names the simulator's port of the run before
    running = started(kafka, redis, prometheus, Process(simulate, logs / "simulator.log", port=port))
    wait_for((folder / "farm.yaml").exists, "the simulator's farm file")
    if not (folder / "has-history").exists():
        seed_history(load_farm(folder / "farm.yaml"), folder / "console")
        (folder / "has-history").touch()
    env = {
        "FLOCKEAR_FARM": str(folder / "farm.yaml"),
        "FLOCKEAR_KAFKA_BROKERS": kafka.brokers,
        "FLOCKEAR_REDIS_URL": redis.url,
        "FLOCKEAR_SPOOL": str(folder / "spool"),
        "FLOCKEAR_CONSOLE_DATA": str(folder / "console"),
        "FLOCKEAR_CONSOLE_PASSWORD": "",
        "FLOCKEAR_CONSOLE_URL": f"http://{LOOPBACK}:{ports['pages']}",
        "FLOCKEAR_WEB_PORT": str(ports["pages"]),
    }
    running += started(*(FlockEarService(name, logs, env, port=ports[name]) for name in NAMES))
    click.echo(
        f"\nCage {SICK_CAGE} is sick. CageCoughSpike fires for it within a few minutes.\n\n"
        f"  Console  {env['FLOCKEAR_CONSOLE_URL']}  (password {(folder / 'console/password').read_text().strip()})\n"
        f"  Alerts   {prometheus.url}/alerts\n"
        f"  Counts   {prometheus.url}/graph?g0.expr=topk(5,flockear_cage_coughs_total)\n"
        f"  Kafka    {kafka.brokers}\n"
        f"  Redis    {redis.url}\n"
        f"  Logs     {logs}\n\n"
        f"Ctrl-C stops everything. The next run goes on from here; delete {folder} to start afresh."
    )
    return running


def keep_running(processes: Sequence[Process]) -> None:
    while True:
        time.sleep(RESTART_S)
        for process in processes:
            if not process.running:
                click.echo(f"{process.log.stem} stopped, and is being started again; see {process.log}")
                process.start()


@click.command(help=__doc__)
@click.option("--folder", type=Path, default=ROOT / ".local", help="Where the data and the logs are kept.")
@click.option("--usual-ports/--any-ports", default=True, help="Whether to take 8080, 9090 and 9101 on, where free.")
def main(folder: Path, usual_ports: bool) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder.mkdir(exist_ok=True)
    with suppress(KeyboardInterrupt), (folder / "lock").open("w") as lock, ExitStack() as stack:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SystemExit("`make up` is already running in this checkout; stop that one first") from None
        click.echo("Starting Kafka, Redis, Prometheus and the services...")
        ports = {name: free_port(port if usual_ports else None) for name, port in USUAL_PORTS.items()}
        keep_running(start(folder.resolve(), stack, ports))


if __name__ == "__main__":
    main()

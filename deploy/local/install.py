"""Installs the servers and tools that are not on PATH into .tools, without root.

Programs come from conda-forge. Apache Kafka comes from Maven Central, as the jars of its broker.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
BIN = TOOLS / "bin"
KAFKA_JARS = TOOLS / "kafka"
KAFKA_VERSION = "4.1.1"

PACKAGES = {
    "redis-server": "redis-server=8",
    "prometheus": "prometheus>=2.34",
    "java": "openjdk=21",
    "mvn": "maven=3.9",
    "helm": "kubernetes-helm=4",
    "kube-apiserver": "kubernetes-server=1.34",
    "etcd": "etcd=3",
    "docker-compose": "docker-compose",
    "mediamtx": "mediamtx=1",
}
SERVERS = ["redis-server", "prometheus", "java", "mvn"]
# PyPI's PyTorch for Linux cannot be imported without 5 GB of CUDA libraries, so training has an environment of its own.
# Its Python is the newest that every dependency has wheels for, which the install test then covers too.
TRAINING_PACKAGES = ["python=3.14", "pytorch-cpu>=2.6"]


def _find(name: str) -> str | None:
    return shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}{BIN}")


def program(name: str) -> str:
    """The path of a program. A missing one is an error, never a reason to skip."""
    path = _find(name)
    if path is None:
        raise FileNotFoundError(f"{name} is not on PATH or in {BIN}; `make test-all` installs everything")
    return path


def install_packages(specs: list[str], prefix: Path) -> None:
    import rattler

    async def fetch() -> None:
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, cache_dir=TOOLS / "cache", show_progress=False)

    print(f"Installing {', '.join(specs)}", flush=True)
    asyncio.run(fetch())


def install_program(name: str) -> None:
    """Each package gets a prefix of its own, so that no two have to agree on libraries."""
    prefix = TOOLS / "conda" / PACKAGES[name].partition("=")[0].rstrip(">")
    if not (prefix / "bin" / name).exists():
        install_packages([PACKAGES[name]], prefix)
    BIN.mkdir(parents=True, exist_ok=True)
    (BIN / name).unlink(missing_ok=True)
    (BIN / name).symlink_to(os.path.relpath(prefix / "bin" / name, BIN))


def install_kafka() -> None:
    print(f"Installing Apache Kafka {KAFKA_VERSION}", flush=True)
    TOOLS.mkdir(exist_ok=True)
    java_home = Path(program("java")).resolve().parents[1]
    with tempfile.TemporaryDirectory(dir=TOOLS) as scratch:
        command = [program("mvn"), "--quiet", "--batch-mode", "--file", str(Path(__file__).with_name("kafka-pom.xml"))]
        command += [f"-Dkafka.version={KAFKA_VERSION}", f"-Dmaven.repo.local={TOOLS / 'maven'}"]
        command += ["dependency:copy-dependencies", f"-DoutputDirectory={scratch}/jars"]
        subprocess.run(command, check=True, env=os.environ | {"JAVA_HOME": str(java_home)})
        Path(scratch, "jars").rename(KAFKA_JARS)


def main(everything: bool) -> None:
    for name in PACKAGES if everything else SERVERS:
        if not _find(name):
            install_program(name)
    if not KAFKA_JARS.exists():
        install_kafka()


if __name__ == "__main__":
    if "--training" in sys.argv:
        install_packages(TRAINING_PACKAGES, TOOLS / "training")
    else:
        main(everything="--all" in sys.argv)

"""Builds the real Dockerfile with buildah, on a Debian that debootstrap makes in place of the published base."""

import json
import os
import shutil
import ssl
import subprocess
import tempfile
from pathlib import Path

import pytest

from deploy.local.install import ROOT, TOOLS, program

pytestmark = pytest.mark.system

SUITE = "bookworm"  # that of the Dockerfile's base
SICK = "h1/a1/L007-3"
MEMORY, SCRATCH_BYTES = "/dev/shm", 6_000_000_000
MAX_BYTES = 1_300_000_000  # unpacked; librosa brings a compiler and scikit-learn, which are a quarter of that


def run(*command, **env):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=os.environ | env).stdout.strip()


@pytest.fixture(scope="module")
def scratch():
    """In memory where there is room: on a disk, the build spends most of its time copying and deleting."""
    with tempfile.TemporaryDirectory(dir=MEMORY if shutil.disk_usage(MEMORY).free > SCRATCH_BYTES else None) as folder:
        yield Path(folder)


@pytest.fixture(scope="module")
def debian(scratch):
    """Made once, from the mirror that this machine's apt uses."""
    cached = TOOLS / f"debian-{SUITE}.tar"
    if not cached.exists():
        targets = run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)", "Component: main")
        mirrors = [uri for uri in targets.split() if uri.endswith("/debian/")]
        run(program("debootstrap"), "--variant=minbase", SUITE, scratch / "debian", *mirrors[:1])
        slim = [f"--exclude=./{path}/*" for path in ("dev", "var/cache/apt", "usr/share/doc", "usr/share/locale")]
        run("tar", "--create", "--file", cached.with_suffix(".part"), "--directory", scratch / "debian", *slim, ".")
        cached.with_suffix(".part").rename(cached)
    return cached


@pytest.fixture(scope="module")
def buildah(scratch):
    flags = ["--root", scratch / "root", "--runroot", scratch / "run", "--storage-driver", "vfs"]
    return lambda *arguments: run(program("buildah"), *flags, *arguments, TMPDIR=str(scratch))


@pytest.fixture(scope="module")
def container(buildah, debian, scratch):
    settings = scratch / "apt.conf"
    settings.write_text(run("apt-config", "dump", "--no-empty", "Acquire") + "\n")
    base = buildah("from", "scratch")
    buildah("add", base, debian, "/")
    # The base reaches the package registries as this machine does.
    buildah("copy", base, ssl.get_default_verify_paths().cafile, "/etc/trusted.pem")
    buildah("copy", base, settings, "/etc/apt/apt.conf.d/90host")
    buildah("config", "--env", "SSL_CERT_FILE=/etc/trusted.pem", "--env", "PIP_CERT=/etc/trusted.pem", base)
    buildah("commit", "--rm", "--disable-compression", base, "localhost/base")
    recipe = ["--file", ROOT / "deploy/image/Dockerfile", "--build-arg", "BASE=localhost/base"]
    buildah("build", "--isolation", "chroot", "--pull-never", *recipe, "--tag", "localhost/flockear", ROOT)
    return buildah("from", "--pull-never", "localhost/flockear")


@pytest.fixture(scope="module")
def inside(buildah, container):
    """Runs a command as the image's own user."""
    return lambda *command: buildah("run", "--isolation", "chroot", container, "--", *command)


def test_it_names_the_sick_cage(inside):
    inside("flockear", "simulate", "scene", "--minutes", "1", "--sick", SICK)
    lines = inside("flockear", "analyze", "scene", "--farm", "scene/farm.yaml", "--json").splitlines()
    cages = [cage for line in lines if (cage := json.loads(line).get("cage"))]
    assert max(cages, key=cages.count) == SICK


def test_it_runs_flockear_as_a_user_who_cannot_change_it(buildah, container, inside):
    config = json.loads(buildah("inspect", container))["OCIv1"]["config"]
    assert (config["Entrypoint"], config["User"]) == (["flockear"], "10001:10001")
    assert inside("find", "/opt", "/var/lib/flockear", "-maxdepth", "0", "-writable") == "/var/lib/flockear"


def test_it_holds_what_a_sound_card_needs_and_no_build_tools(inside):
    assert "pcm" in inside("cat", "/usr/share/alsa/alsa.conf")
    assert inside("ls", "/opt") == "flockear"
    assert not {"uv", "pip", "pip3", "gcc"} & set(inside("ls", "/usr/bin", "/opt/flockear/bin").split())
    size = int(inside("du", "--summarize", "--bytes", "--total", "/usr", "/opt").split()[-2])
    assert size < MAX_BYTES

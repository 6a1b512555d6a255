"""Reads an array's `source`. An address may hold a secret, so only a source's `label` is ever shown."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from flockear.audio import Block
from flockear.audio.channels import share, union
from flockear.chunking.chunks import array_chunks
from flockear.errors import InputError
from flockear.farm import Array, Farm
from flockear.messages import Chunk

SCHEMES = ("rtsp", "rtsps", "http", "https", "tcp", "udp", "rtp", "rtmp", "rtmps")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_DEVICE = re.compile(r"alsa:.+|(?:hw|plughw|dsnoop|sysdefault|default):.+|default")
_SDP_AUDIO = re.compile(rb"^m=audio +\d+ +RTP/AVP", re.MULTILINE)
_URL = re.compile(r"(\w+)://(?:[^/?#]*@)?([\w.-]+(?::\d+)?|\[[0-9a-fA-F:]+\](?::\d+)?)(?:[/?#][^@]*)?")


@dataclass(frozen=True)
class Source:
    arrays: tuple[Array, ...]
    kind: Literal["files", "stdin", "device", "url", "sdp"]
    address: str = field(repr=False)
    label: str

    @property
    def channels(self) -> list[int]:
        """Those that its arrays use."""
        return union([array.channels for array in self.arrays])

    def cut(self, blocks: Iterable[Block], start_sample: int) -> Iterator[Chunk]:
        """Yield a chunk of each array in turn, from unbroken blocks of `channels`."""
        lists = [array.channels for array in self.arrays]
        return share(blocks, lists, lambda number, own: array_chunks(own, self.arrays[number], start_sample))


def merge_shared(sources: Iterable[Source]) -> list[Source]:
    """One for each address, with all of its arrays. A sound card or a port can be opened only once."""
    merged: dict[tuple[str, str], Source] = {}
    for source in sources:
        key = source.kind, source.address
        merged[key] = replace(source, arrays=merged[key].arrays + source.arrays) if key in merged else source
    return list(merged.values())


def choose_arrays(farm: Farm, ids: Sequence[str], override: str | None) -> list[Array]:
    """Those with the given ids, or all. Raises InputError unless a source that overrides has just one."""
    if override and len(set(ids)) > 1:
        raise InputError("--source replaces one array's source; give one --array")
    if override and not ids:
        return [farm.site(None).array]
    if not (ids or farm.sites):
        raise InputError("the farm file has no arrays; add one to an aisle")
    return [farm.site(each).array for each in dict.fromkeys(ids or farm.sites)]


def find_source(array: Array, folder: Path, override: str | None = None) -> Source:
    """A path in the farm file is relative to `folder`; `override` is taken in its place. Raises InputError."""
    written = override or array.source
    for name in _VARIABLE.findall(written):
        if not os.environ.get(name):
            raise InputError(f"array {array.id}: its source needs the environment variable {name}; set it")
    address = _VARIABLE.sub(lambda match: os.environ[match[1]].strip(), written).strip()
    if address == "-":
        return Source((array,), "stdin", address, "standard input")
    if _DEVICE.fullmatch(address):
        return Source((array,), "device", address.removeprefix("alsa:"), address)
    scheme, colon, rest = address.partition(":")
    if "://" in address or (colon and scheme.lower() in SCHEMES):
        if scheme.lower() not in SCHEMES or not rest.startswith("//"):
            raise InputError(f"array {array.id}: a source URL begins with one of {'://, '.join(SCHEMES)}://")
        # Where an unescaped password leaves it unclear which part is the host, none is shown.
        host = match[2] if (match := _URL.fullmatch(address)) else "..."
        return Source((array,), "url", f"{scheme.lower()}:{rest}", f"{scheme.lower()}://{host}")
    path = (Path() if override else folder) / os.path.expanduser(address)  # noqa: PTH111 (Path's raises on ~nobody)
    if not os.path.exists(path):  # noqa: PTH110 (Path's raises on a name that is too long)
        # It may be a URL that lacks its scheme.
        shown = "its source" if re.search(r"[@?:$]", written) else path
        raise InputError(f"array {array.id}: {shown} is no file or folder, nor a URL or a device such as hw:1")
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"array {array.id}: {path} is a pipe or device; pass it to standard input, as the source -")
    kind: Literal["files", "sdp"] = "sdp" if path.suffix.lower() == ".sdp" else "files"
    if kind == "sdp" and not _SDP_AUDIO.search(path.read_bytes()):
        raise InputError(f"array {array.id}: {path} describes no RTP audio; it needs a line `m=audio PORT RTP/AVP ...`")
    return Source((array,), kind, str(path), str(path))

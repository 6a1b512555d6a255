"""Reads one connection to a live source: a URL, the RTP stream of an SDP file, a sound card or standard input."""

import os
import select
import ssl
import time
from collections.abc import Iterator
from threading import Event

import av
from av.container import InputContainer

from flockear.audio import Block
from flockear.audio.decoding import decode_frames, to_blocks
from flockear.errors import InputError
from flockear_services.ingest.cards import open_card
from flockear_services.ingest.sources import SCHEMES, Source

STALL_S = 6  # of nothing from an open stream; rides out a network's hiccup, and adds little to the time to an alert
BLOCK_S = 0.1  # a chunk waits for its last block, so this adds to the latency
POLL_S = 0.25  # between looks at whether to stop
ENDLESS_BYTES = 10**9  # a server that states a length for an endless stream states a huge one
OPTIONS = {
    "protocol_whitelist": ",".join([*SCHEMES, "tls", "crypto", "httpproxy"]),  # a playlist may not name local files
    "ignore_length": "1",  # recorders write 0, 2 GB or 4 GB in the header of an endless WAV stream
    "max_size": "16000",  # bytes in a WAV packet: an eighth of a second of four 16-bit channels
    "max_probe_packets": "1",
    "analyzeduration": "1000000",  # microseconds
    "rtsp_flags": "prefer_tcp",  # UDP loses packets
    "allowed_media_types": "audio",
    "tls_verify": "1",
}
SDP_OPTIONS = {
    "protocol_whitelist": "file,rtp,udp",
    "buffer_size": str(4 << 20),  # bytes of packets that wait in the kernel, as far as net.core.rmem_max allows
}


def read_stream(source: Source, stop: Event) -> Iterator[Block]:
    """Yield blocks of the source's channels until the source ends or `stop` is set.

    Raises InputError, which never quotes the address, if it fails or, standard input apart, stalls.
    """
    heard_at = time.monotonic()
    heard = False
    waited_s = 0.0
    cause = None
    try:
        with _open(source, stop) as container:
            if source.kind == "url" and container.format.name != "hls" and 0 < (container.size or 0) < ENDLESS_BYTES:
                raise InputError("it is a file, which would be counted again at each connection; download it instead")
            for block in to_blocks(decode_frames(container), source.channels, block_s=BLOCK_S):
                heard, waited_s = True, time.monotonic() - heard_at
                yield block
                heard_at = time.monotonic()
                if stop.is_set():
                    return
    except (av.InvalidDataError, av.EOFError):
        cause = "it sends nothing that is audio; a raw stream needs a WAV header, and RTP an SDP file as its source"
    except av.ExitError:
        waited_s = STALL_S
    except av.FFmpegError as error:
        advice = "check its address, login and certificate, and that it is running"
        cause = f"it broke off ({error.strerror})" if heard else f"{error.strerror}; {advice}"
    if stop.is_set():
        return
    # FFmpeg reports its timeout as an error or as the end, and may hand over an unfinished packet first.
    if source.kind in ("url", "sdp") and max(waited_s, time.monotonic() - heard_at) >= STALL_S:
        raise InputError(f"it sent nothing for {STALL_S} s")
    if cause or not heard:
        raise InputError(cause or "it ended without any audio")


def _open(source: Source, stop: Event) -> InputContainer:
    if source.kind == "device":
        return open_card(source.address, source.channels)
    if source.kind == "stdin":
        return av.open(_StandardInput(stop), "r", options=OPTIONS)
    if source.kind == "sdp":
        return av.open(f"file:{source.address}", "r", "sdp", options=OPTIONS | SDP_OPTIONS, timeout=STALL_S)
    authorities = ssl.get_default_verify_paths().cafile
    options = OPTIONS | ({"ca_file": authorities} if authorities else {})
    return av.open(source.address, "r", options=options, timeout=STALL_S)


class _StandardInput:
    """Ends when told to stop, which FFmpeg's own reader would not while the pipe is silent."""

    def __init__(self, stop: Event) -> None:
        self.stop = stop

    def read(self, size: int) -> bytes:
        while not self.stop.is_set():
            if select.select([0], [], [], POLL_S)[0]:
                return os.read(0, size)
        return b""

"""Multichannel RTP as an AES67 device sends it: a packet each millisecond, described by an SDP file."""

import itertools
import socket
import struct
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

from deploy.local.processes import LOOPBACK, free_port
from flockear.audio import RATE
from flockear.audio.pcm import as_audio
from flockear.errors import InputError
from flockear_services.ingest.sources import find_source
from flockear_services.ingest.streams import read_stream
from tests.ingest.support import array

SENT_RATE, PACKET = 48_000, 48
TONES_HZ = 250 * np.arange(1, 9)
SDP = """v=0
o=- 1423986 1423994 IN IP4 {host}
s=Aisle 1
c=IN IP4 {host}
t=0 0
m=audio {port} RTP/AVP 97
i=8 channels
a=recvonly
a=rtpmap:97 L{bits}/48000/8
a=ptime:1
a=ts-refclk:ptp=IEEE1588-2008:00-00-00-FF-FE-00-00-01:0
a=mediaclk:direct=0
"""


@contextmanager
def device(port, bits):
    """Each channel carries its own tone."""
    second = 0.25 * np.sin(2 * np.pi * TONES_HZ * np.arange(SENT_RATE)[:, None] / SENT_RATE)
    words = (second * 2**31).astype(">i4").view(np.uint8).reshape(-1, PACKET * 8, 4)[:, :, : bits // 8]
    stop = threading.Event()

    def send():
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.bind((LOOPBACK, 0))
            for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
                header = struct.pack(">BBHII", 0x80, 97, number % 2**16, number * PACKET, 1)
                sender.sendto(header + words[number % len(words)].tobytes(), (LOOPBACK, port))
                time.sleep(0.005 * (number % 10 == 0))

    threading.Thread(target=send, daemon=True).start()
    yield
    stop.set()


@pytest.mark.parametrize(("bits", "saved"), [(16, str), (24, lambda text: "\ufeff" + text.replace("\n", "\r\n"))])
def test_each_channel_arrives_in_its_place(tmp_path, bits, saved):
    (tmp_path / "a1.SDP").write_text(saved(SDP.format(host=LOOPBACK, port=(port := free_port()), bits=bits)))
    source = find_source(array("a1.SDP", channels=[7, 0, 4, 2]), tmp_path)
    with device(port, bits):
        audio = as_audio(np.concatenate(list(itertools.islice(read_stream(source, threading.Event()), 4))))[-3200:]
    amplitudes = np.abs(np.fft.rfft(audio, axis=0)) * 2 / len(audio)
    assert (amplitudes.argmax(axis=0) * RATE / len(audio)).tolist() == TONES_HZ[[7, 0, 4, 2]].tolist()
    np.testing.assert_allclose(amplitudes.max(axis=0), 0.25, atol=0.01)


def test_a_silent_port_and_a_file_that_describes_no_audio_are_explained(tmp_path, monkeypatch):
    monkeypatch.setattr("flockear_services.ingest.streams.STALL_S", 0.3)
    (tmp_path / "a.sdp").write_text(text := SDP.format(host=LOOPBACK, port=free_port(), bits=24))
    with pytest.raises(InputError, match="sent nothing"):
        next(read_stream(find_source(array("a.sdp"), tmp_path), threading.Event()))
    (tmp_path / "a.sdp").write_text(text.replace("m=audio", "m=video"))
    with pytest.raises(InputError, match="describes no RTP audio"):
        find_source(array("a.sdp"), tmp_path)

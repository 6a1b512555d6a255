import itertools
import ssl
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest

from deploy.local.install import program
from deploy.local.processes import LOOPBACK
from flockear.errors import InputError
from flockear_services.ingest.capture import Capture
from flockear_services.ingest.sources import find_source
from flockear_services.ingest.streams import read_stream
from flockear_services.streaming.clock import Clock
from tests.ingest.support import array, heard, noise, tcp_server, wav_stream

HTTP_OK = b"HTTP/1.0 200 OK\r\n\r\n"


def http_file(body):
    return b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(body) + body


def source(address):
    return find_source(array(address), Path())


def read(address):
    return np.concatenate(list(read_stream(source(address), threading.Event())))


@pytest.mark.parametrize(
    ("address", "label"),
    [
        ("rtsp://hush:hush@cam.farm:554/hush?key=hush#hush", "rtsp://cam.farm:554"),
        (" RTSP://hush:p@hush@[::1]:554", "rtsp://[::1]:554"),
        ("rtsp://hush:1/hush@cam/", "rtsp://..."),
        ("https://hush:hush#hush@cam/", "https://..."),
        ("rtsp://hush:hush", "rtsp://..."),
        ("${CAMERA}", "http://cam"),
    ],
)
def test_a_label_shows_no_more_than_the_host(monkeypatch, address, label):
    monkeypatch.setenv("CAMERA", "http://hush@cam/hush\n")
    assert source(address).label == label
    assert "hush" not in repr(source(address))


@pytest.mark.parametrize(
    "address",
    ["rstp://a:hush@cam", "rtsp:/a:hush@cam", "a:hush@cam/1", "cam/1?key=hush", "${CAMERA}", "hush" * 99 + "@"],
)
def test_a_mistyped_url_is_not_quoted(monkeypatch, address):
    monkeypatch.setenv("CAMERA", "cam/hush")
    with pytest.raises(InputError, match="URL") as caught:
        source(address)
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize("length", [0, 8000, 0xFFFFFFFF])
def test_a_wav_stream_goes_on_past_its_stated_length(length):
    with tcp_server(wav_stream(noise(2), length)) as port:
        np.testing.assert_array_equal(read(f"tcp://{LOOPBACK}:{port}"), noise(2))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"HTTP/1.0 401 Unauthorized\r\n\r\n", "401"),
        (http_file(b"<html>Log in</html>"), "nothing that is audio"),
        (http_file(wav_stream(noise(1))), "it is a file"),
        (HTTP_OK + wav_stream(noise(1, channels=1)), "it has 1 channel,"),
    ],
    ids=["login", "page", "file", "mono"],
)
def test_a_failure_names_its_cause_and_no_secret(reply, cause):
    with tcp_server(reply) as port, pytest.raises(InputError, match=cause) as caught:
        read(f"http://hen:hush@{LOOPBACK}:{port}/hush?hush")
    assert "hush" not in str(caught.value)


@pytest.mark.system
def test_https_needs_a_trusted_certificate(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run([program("openssl"), *request, *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with tcp_server(*[HTTP_OK + wav_stream(noise(1))] * 2, context=context) as port:
        with pytest.raises(InputError, match="certificate"):
            read(f"https://localhost:{port}/")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        first = next(read_stream(source(f"https://localhost:{port}/"), threading.Event()))
        np.testing.assert_array_equal(first, noise(1)[: len(first)])


def test_a_stream_that_is_open_but_silent_is_noticed(monkeypatch):
    monkeypatch.setattr("flockear_services.ingest.streams.STALL_S", 1)
    with tcp_server(wav_stream(noise(1)), hold_s=30) as port, pytest.raises(InputError, match="sent nothing for 1 s"):
        read(f"tcp://{LOOPBACK}:{port}")


def test_capture_reconnects_with_back_off_and_invents_no_audio():
    class Stop(threading.Event):
        def wait(self, timeout):
            waits_s.append(timeout)

    waits_s = []
    with tcp_server(wav_stream(noise(1)), *[b""] * 6, wav_stream(noise(2, seed=1))) as port:
        chunks = list(itertools.islice(Capture(source(f"tcp://{LOOPBACK}:{port}"), Stop(), Clock()).chunks(), 2))
    np.testing.assert_array_equal(heard(chunks), np.concatenate([noise(1), noise(2, seed=1)]))
    assert chunks[0].end_sample < chunks[1].start_sample
    assert waits_s == pytest.approx([0.5, 1, 2, 4, 8, 15, 15], rel=0.21)

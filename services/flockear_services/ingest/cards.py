"""Lists ALSA capture devices, and opens one with all of its channels."""

import logging
import os
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import av
from av.container import InputContainer

from flockear.audio import RATE
from flockear.errors import InputError

BITS = (32, 24, 16)  # the finest first
MAX_CARD_CHANNELS = 64  # of the largest USB interfaces
# A plug-in takes any rate, and converts to it without a filter. Nearly every card has this one, and a card that is
# faster holds next to nothing that could fold into the band that is kept.
PLUG_IN_RATE = 48_000
ANY_CHANNELS = 251  # no card has this many, so a device that takes them is a plug-in that takes any count

# The libasound in PyAV's wheel would otherwise look for its configuration under /tmp, where anyone can write.
os.environ.setdefault("ALSA_CONFIG_DIR", "/usr/share/alsa")
# FFmpeg's log, which is on while a card is opened, may quote another array's URL.
logging.getLogger("libav").propagate = False
logging.getLogger("libav").addHandler(logging.NullHandler())
_LOGGING = threading.Lock()


class Mode(NamedTuple):
    channels: int
    rate: int
    bits: int


class _Refused(InputError):
    """The device is there, but not in this mode."""


def list_cards() -> dict[str, str]:
    """Descriptions by device name: the cards themselves, and the plug-ins that are not tied to one."""
    if "alsa" not in av.formats_available:
        raise InputError("sound cards are read through ALSA, which this system lacks; pipe the audio to `--source -`")
    try:
        hints = av.enumerate_input_devices("alsa")
    except av.FFmpegError as error:
        raise InputError("ALSA cannot list its devices; install its configuration (libasound2-data)") from error
    cards: dict[str, str] = {}
    for hint in sorted(hints, key=lambda hint: not hint.name.startswith("hw:")):
        # ALSA names each card under several plug-ins, and by default leaves out hw:, which gives the raw channels.
        if card := re.search(r"CARD=([^,]+)(?:,DEV=(\d+))?", hint.name):
            cards.setdefault(f"hw:CARD={card[1]},DEV={card[2] or 0}", hint.description)
        elif hint.name != "null":
            cards[hint.name] = hint.description
    return cards


def card_mode(device: str) -> Mode | None:
    """The most channels and bits, at a rate that ALSA need not convert to. None for a plug-in that takes any mode."""
    if device.startswith("plughw:"):
        with suppress(_Refused):
            return card_mode(device.removeprefix("plug"))
    rate = RATE if device.startswith("hw:") else PLUG_IN_RATE  # a card answers with the nearest that it has
    for bits in BITS:
        for channels in (ANY_CHANNELS, *range(MAX_CARD_CHANNELS, 0, -1)):
            try:
                with _open(device, Mode(channels, rate, bits)) as container:
                    return None if channels == ANY_CHANNELS else Mode(channels, container.streams.audio[0].rate, bits)
            except _Refused as refusal:
                if "channel count" not in str(refusal):
                    break
    raise _Refused("the device takes no 16-, 24- or 32-bit mode; try it as plughw: in place of hw:")


def open_card(address: str, needed: Iterable[int]) -> InputContainer:
    """`address` is a device name, and may end in settings such as ?channels=8&rate=48000&bits=32."""
    device, _, query = address.partition("?")
    settings = {}
    for setting in filter(None, query.split("&")):
        if not (match := re.fullmatch(r"(channels|rate|bits(?==(?:16|24|32)$))=([1-9]\d{0,5})", setting)):
            raise InputError(f"{setting!r} is not a setting; write them as in ?channels=8&rate=48000&bits=32")
        settings[match[1]] = int(match[2])
    mode = card_mode(device) or Mode(max(needed) + 1, PLUG_IN_RATE, 16)
    return _open(device, mode._replace(**settings))


def _open(device: str, mode: Mode) -> InputContainer:
    """FFmpeg returns the same error whatever went wrong, and tells the cause only to its log."""
    options = {"sample_rate": str(mode.rate), "ch_layout": f"{mode.channels}C", "max_probe_packets": "1"}
    with _LOGGING, av.logging.Capture() as lines:
        av.logging.set_skip_repeated(False)
        av.logging.set_level(av.logging.ERROR)
        try:
            return av.open(device, "r", format=f"alsa:pcm_s{mode.bits}le", options=options)
        except (av.FFmpegError, ValueError) as error:
            cause = lines[-1][2].strip() if lines else str(error)
            if cause.startswith("cannot set"):
                raise _Refused(cause) from error
            raise InputError(
                f"{cause}; `flockear devices` lists the cards, which need the audio group and no other reader"
            ) from error
        finally:
            av.logging.set_level(None)

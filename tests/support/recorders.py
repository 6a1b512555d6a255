"""Files with the headers and names that recorders, phones and tools write."""

import io
import struct
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import av
import numpy as np
import soundfile

from flockear.audio import RATE

FARM_ZONE = ZoneInfo("Asia/Shanghai")
BEGAN = datetime(2027, 3, 1, 20, 30, tzinfo=UTC)  # 04:30 on 2 March at the farm
SECONDS = 2


def riff_chunk(name, data):
    return name + struct.pack("<I", len(data)) + data + b"\0" * (len(data) % 2)


def info(**fields):
    texts = (riff_chunk(name.encode(), text.encode() + b"\0") for name, text in fields.items())
    return riff_chunk(b"LIST", b"INFO" + b"".join(texts))


def audiomoth(when, serial="24F319055FDF2F5B"):
    return info(ICMT=f"Recorded at {when} by AudioMoth {serial} at medium gain while battery was 4.5V.")


def bext(date, time):
    return riff_chunk(
        b"bext", (bytes(256) + b"ZOOM Handy Recorder".ljust(64, b"\0") + f"{date}{time}".encode()).ljust(602, b"\0")
    )


def guano(timestamp):
    return riff_chunk(b"guan", f"GUANO|Version: 1.0\nMake: Any\nTimestamp: {timestamp}\n".encode())


def wamd(timestamp):
    fields = {0: b"\1\0", 1: b"SM4", 5: timestamp.encode()}
    return riff_chunk(b"wamd", b"".join(struct.pack("<HI", field, len(data)) + data for field, data in fields.items()))


def wav(before=b"", after=b""):
    """Returns what writes samples to a path, with these chunks before and after them."""

    def write(path, samples):
        plain = io.BytesIO()
        soundfile.write(plain, samples, RATE, format="WAV")
        form, data = plain.getvalue()[8:36], plain.getvalue()[36:]
        path.write_bytes(riff_chunk(b"RIFF", form + before + data + after))
        return path

    return write


def tagged(**tags):
    """The same for FLAC, or for ALAC in MPEG-4 or Matroska."""

    def write(path, samples):
        is_flac = path.suffix == ".flac"
        kind = {".flac": "flac", ".mka": "matroska"}.get(path.suffix, "mp4")
        with av.open(path, "w", kind, options={"movflags": "use_metadata_tags"} if kind == "mp4" else {}) as file:
            file.metadata.update(tags)
            layout = "quad" if is_flac else "4.0"
            stream = file.add_stream("flac" if is_flac else "alac", RATE, layout=layout)
            frame = av.AudioFrame.from_ndarray(np.reshape(samples, (1, -1)), "s16", layout)
            frame.rate, frame.pts = RATE, 0
            file.mux(stream.encode(frame) + stream.encode())
        return path

    return write


# Each began at BEGAN, and lasts SECONDS: its name, what writes it, and what dates it.
CONVENTIONS = [
    ("20270301_203000.WAV", wav(audiomoth("20:30:00 01/03/2027 (UTC)")), "AudioMoth comment"),
    ("20270301_170000.WAV", wav(audiomoth("17:00:00 01/03/2027 (UTC-3:30)")), "AudioMoth comment"),
    ("moth.WAV", wav(audiomoth("22:30:00.000 01/03/2027 (UTC+2)")), "AudioMoth comment"),
    ("ZOOM0007.WAV", wav(bext("2027-03-02", "04:30:00")), "bext chunk"),
    ("TASCAM_0012.wav", wav(bext("2027:03:02", "04-30-00"), info(ICRD="2027")), "bext chunk"),
    ("SMM01_20270301_153000.wav", wav(after=guano("2027-03-01 15:30:00-05:00")), "GUANO timestamp"),
    ("bat.wav", wav(after=guano("2027-03-02T04:30:00")), "GUANO timestamp"),
    ("S4A01_20270301_213000.wav", wav(after=wamd("2027-03-01 21:30:00+01:00")), "Song Meter timestamp"),
    ("bar.flac", tagged(RecordingStart="2027-03-02T06:30:00+1000"), "RecordingStart tag"),
    ("IMG_0001.mov", tagged(**{"com.apple.quicktime.creationdate": "2027-03-02T04:30:00+0800"}), "QuickTime"),
    ("Memo 3.m4a", tagged(**{"voice-memo-uuid": "1", "creation_time": "2027-03-01T20:30:00Z"}), "Voice Memos"),
    ("Voice 001.m4a", tagged(**{"com.android.version": "14", "creation_time": "2027-03-01T20:30:02Z"}), "Android"),
    ("camera.mka", tagged(creation_time="2027-03-01T20:30:00Z"), "creation time"),
    ("edited.wav", wav(info(ICRD="2027-03-02T04:30:00")), "date tag"),
    ("20270302_043000.m4a", tagged(creation_time="2027-04-01T12:00:00Z"), "name"),
    ("20270301T203000Z.wav", wav(bext("2027-03-01", "20:30:00")), "name"),
    ("renamed 20270302_043000.wav", wav(audiomoth("00:03:12 01/01/1970 (UTC)")), "name"),
    ("logger.270302043000.wav", wav(), "name"),
    ("6B85D548.WAV", wav(), "name"),
]

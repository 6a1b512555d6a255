"""A clip as something to see and to play. Each function takes one channel."""

import base64
import io
import wave

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from flockear.audio import FULL_SCALE, RATE, Audio

WINDOW = 160  # frames; 10 ms shows the separate beats of a rattle
FFT_SIZE = 512
LOW_HZ, TOP_HZ = 250, 4000  # fans rumble below; hens' respiratory sounds end before the top
RANGE_DB = 45  # from black to the brightest colour
WIDTH_PX = 320
COLOURS = [(12, 10, 32), (66, 18, 104), (148, 40, 104), (222, 82, 58), (250, 166, 28), (252, 250, 190)]
PEAK = 0.5  # of full scale: clear on a phone's speaker, and no shock in headphones
FADE = RATE // 100  # frames at each end, so that playback does not click


def spectrogram_png(clip: Audio, top_hz: int = TOP_HZ) -> bytes:
    """WIDTH_PX wide whatever the clip's length, from 0 Hz at the bottom to `top_hz`."""
    starts = np.linspace(0, len(clip), WIDTH_PX).astype(int)
    frames = sliding_window_view(np.pad(clip, WINDOW // 2), WINDOW)[starts]
    spectra = np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * np.hanning(WINDOW), FFT_SIZE)
    level_db = 20 * np.log10(np.abs(spectra[:, : top_hz * FFT_SIZE // RATE]) + 1e-12)
    top_db = max(level_db[:, LOW_HZ * FFT_SIZE // RATE :].max(), -150)  # silence is black
    shades = np.linspace(0, len(COLOURS) - 1, 32)
    brightness = np.clip(1 + (level_db - top_db) / RANGE_DB, 0, 1)
    image = Image.fromarray(np.rint(brightness.T[::-1] * (len(shades) - 1)).astype(np.uint8))
    palette = [np.interp(shades, range(len(COLOURS)), primary) for primary in np.transpose(COLOURS)]
    image.putpalette(np.transpose(palette).astype(np.uint8).tobytes())
    png = io.BytesIO()
    image.save(png, "PNG")
    return png.getvalue()


def wav_bytes(clip: Audio) -> bytes:
    """16-bit, and equally loud whatever the microphone's gain was."""
    edge = np.arange(len(clip))
    faded = (clip - clip.mean()) * np.minimum(np.minimum(edge, edge[::-1]) / FADE, 1)
    samples = np.rint(faded * PEAK * FULL_SCALE / (np.abs(faded).max() or 1)).astype(np.int16)
    wav = io.BytesIO()
    with wave.open(wav, "wb") as file:
        file.setparams((1, 2, RATE, len(samples), "NONE", ""))
        file.writeframes(samples.tobytes())
    return wav.getvalue()


def data_uri(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def spectrogram_uri(clip: Audio) -> str:
    return data_uri(spectrogram_png(clip), "image/png")


def wav_uri(clip: Audio) -> str:
    return data_uri(wav_bytes(clip), "audio/wav")

"""Small labelled corpora of synthetic sounds."""

import soundfile

from flockear.audio import RATE
from tests.recognition.audio import add, hiss, sound_of


def write(path, audio=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, hiss(0.1) if audio is None else audio, RATE)
    return path


def class_folders(root, files=5):
    """Each file holds four sounds of its class."""
    for label in ("cough", "normal", "noise"):
        for number in range(files):
            audio = hiss(5, seed=number)
            for step in range(4):
                add(audio, 0.5 + 1.1 * step, sound_of(label, 4 * number + step))
            write(root / label / f"{number}.wav", audio)
    return root

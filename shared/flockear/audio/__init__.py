"""Reads recordings, and holds and transforms their samples."""

from flockear.audio.pcm import FULL_SCALE, MAX_CHANNELS, RATE, Audio, Block, Pcm, as_audio

__all__ = ["FULL_SCALE", "MAX_CHANNELS", "RATE", "Audio", "Block", "Pcm", "as_audio"]

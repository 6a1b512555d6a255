"""Runs a version 2 bundle, which finds sounds in the mixture, frame by frame, on all the microphones together."""

from functools import partial

import numpy as np

from flockear.chunking.groups import EARSHOT_M, Groups, group_mics
from flockear.errors import InputError
from flockear.messages import Chunk, masks
from flockear.messages.masks import CoughMask
from flockear.ndarrays import Floats
from flockear.recognition.bundle import FrameBundle
from flockear.recognition.detector import Audibility, Detected, Span, heard_channels, heard_mics
from flockear.recognition.frame_events import SCORE, Event, Frames, embed_events, find_events
from flockear.recognition.frame_features import HOP, SETTINGS, frame_features, frame_power
from flockear.recognition.hearing import CAUTION_FEATURE, clear_sounds, hearing_features
from flockear.recognition.mask_features import cough_levels, mask_features, mask_span
from flockear.recognition.model_files import open_network

LONE_CAUTION = 0.7  # of a score; a single microphone has no other to contradict a call that sounds like a cough
SAME_COUGH_M = 12.0  # what two groups hear at once, loudest at microphones this close, is one cough
SAME_COUGH_FRAMES = 3  # by which it may reach one group after it has ended at the other


class FrameDetector:
    def __init__(self, bundle: FrameBundle) -> None:
        if bundle.settings != SETTINGS:
            raise InputError("the model was trained on features that this release does not make")
        self._network, self._masker, self._hearing = map(open_network, (bundle.network, bundle.masker, bundle.hearing))
        self._width = len(bundle.head.weights[0])

    def detect(self, chunk: Chunk) -> Detected:
        mics, audibility = heard_mics(chunk), Audibility(*np.zeros((3, chunk.pcm.channels), np.float32))
        if not mics:
            return Detected([], np.zeros((0, self._width), np.float32), None, audibility)
        skipped = chunk.span.start % HOP  # so that frames lie alike in every chunk
        channels = heard_channels(chunk)[:, skipped:]
        groups = group_mics(tuple(chunk.along_m[mic] if chunk.along_m else 0.0 for mic in mics))
        power, frames = self.listen(channels, groups)

        events = find_events(frames.activity)
        embeddings, summary = embed_events(frames, events), hearing_features(power, frames, groups)
        if len(mics) == 1:
            embeddings[:, SCORE] -= LONE_CAUTION
            summary[:, CAUTION_FEATURE] += LONE_CAUTION
        spans: list[Span] = []
        rows = []
        for row, channel in _each_once(events, embeddings[:, SCORE], power, frames, groups):
            start, end = (skipped + frame * HOP for frame in events[row][:2])
            if chunk.span.start <= start < chunk.span.stop:
                # A sound is known by its first sample, and a long array may hear two begin in one frame.
                start = max(start, spans[-1].start + 1 if spans else 0)
                spans.append(Span(start, min(max(end, start + 1), chunk.pcm.frames), mics[channel]))
                rows.append(row)

        by_group = *self._hearing.run(["hearing", "weight"], {"features": summary}), clear_sounds(frames)
        for by_mic, values in zip(audibility, by_group, strict=True):
            by_mic[mics] = values[groups.homes]
            if chunk.is_board:
                by_mic[chunk.healthy] = values[0]
        mask_of = partial(self._mask, channels, power, frames.mask, mics, skipped, chunk.pcm_start_sample)
        return Detected(spans, embeddings[rows], mask_of, audibility)

    def embed_span(self, channels: Floats, start: int, end: int) -> Floats:
        _, frames = self.listen(channels, group_mics((0.0,) * len(channels)))
        embedding: Floats = embed_events(frames, [Event(start // HOP, -(-end // HOP), 0, True)])[0]
        return embedding

    def listen(self, channels: Floats, groups: Groups) -> tuple[Floats, Frames]:
        """The `frame_power` of (channels, samples), and the network's answers."""
        power = frame_power(channels)
        inputs = {"features": frame_features(channels, power), "groups": groups.members, "homes": groups.homes}
        return power, Frames(*self._network.run(Frames._fields, inputs))

    def _mask(
        self,
        channels: Floats,
        power: Floats,
        coarse: Floats,
        heard: list[int],
        skipped: int,
        origin: int,
        span: Span,
        mics: list[int],
    ) -> CoughMask:
        numbers = [number for number, mic in enumerate(mics) if mic in heard]
        rows = [heard.index(mics[number]) for number in numbers]
        start, end = span.start - skipped, span.end - skipped
        first, count = mask_span(start, end)
        (weights,) = self._masker.run(["weights"], {"features": mask_features(channels, coarse, rows, first, count)})
        levels_db, clarities_db = cough_levels(power, coarse, rows, start // HOP, -(-end // HOP))
        return CoughMask(
            start_sample=origin + skipped + first,
            channels=numbers,
            data=masks.pack_weights(weights),
            levels_db=levels_db.tolist(),
            clarities_db=clarities_db.tolist(),
        )


def _each_once(
    events: list[Event], scores: Floats, power: Floats, frames: Frames, groups: Groups
) -> list[tuple[int, int]]:
    """In order of time, the events that stand for their sounds, each with the channel on which it is loudest.

    Several groups may hear one sound. Of a cough, the surest group that has that channel is kept; of another sound, the
    one around that channel.
    """
    kept: list[tuple[int, int]] = []
    coughs: list[tuple[Event, float]] = []
    levels = power.sum(axis=2)
    for row in np.argsort(-scores, kind="stable").tolist():
        event = start, end, group, is_suspect = events[row]
        near = members = groups.members[group]
        if is_suspect:
            (near,) = (abs(groups.along_m - groups.along_m[members].mean()) < EARSHOT_M).nonzero()
            channel = int(near[cough_levels(power, frames.mask, near, start, end)[0].argmax()])
        else:
            channel = int(near[levels[near, start:end].sum(axis=1).argmax()])
        along_m = groups.along_m[channel]
        is_repeat = any(
            other.group != group
            and abs(other_m - along_m) < SAME_COUGH_M
            and start < other.end + SAME_COUGH_FRAMES
            and other.start < end + SAME_COUGH_FRAMES
            for other, other_m in coughs
        )
        if not is_repeat and (channel in members if is_suspect else groups.homes[channel] == group):
            kept.append((row, channel))
            coughs += [(event, along_m)] * is_suspect
    return sorted(kept, key=lambda pair: (events[pair[0]].start, pair[1]))

"""What the stages hand to each other, in one process or through Kafka.

A field that ends in `_sample` is a time: 16 kHz samples since 1970-01-01 UTC. On a topic a message is a MessagePack
map with a `version`. A new field with a default keeps the version; any other change raises it.
"""

from typing import Annotated, Literal, TypeVar, get_args

import msgspec
import numpy as np

from flockear.audio import RATE, Pcm
from flockear.messages.masks import CoughMask
from flockear.messages.versioned import decode_versioned

VERSION = 1
LAST_SAMPLE = 4_102_444_800 * RATE  # the year 2100
MAX_CLIP_FRAMES = RATE * 6 // 5  # a long cough with its margins, and too short for a phrase
MAX_EMBEDDING_BYTES = 16_384  # eight times the paper's network

Sample = Annotated[int, msgspec.Meta(ge=0, le=LAST_SAMPLE)]
Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
Label = Literal["cough", "normal", "noise"]
Fault = Literal["dead", "clipped", "duplicated", "noisy"]
# placed: in one of this array's cages. neighbour: in a cage that another array answers for, which counts it.
# outside: from beyond this array's cages. unclear: too faint or too blurred to place.
Outcome = Literal["placed", "neighbour", "outside", "unclear"]

LABELS: tuple[Label, ...] = get_args(Label)
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


class Message(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION
    array: Name


class Span(Message, frozen=True, kw_only=True):
    """A stretch of one array's time."""

    start_sample: Sample
    end_sample: Sample
    # The ingest process that captured live audio. Two of them for the same time are a duplicate. Recordings have none.
    sender: Annotated[str, msgspec.Meta(max_length=200)] = ""

    def __post_init__(self) -> None:
        if self.end_sample <= self.start_sample:
            raise ValueError(f"end_sample {self.end_sample} is not after start_sample {self.start_sample}")

    @property
    def id(self) -> str:
        """The same on every replay, so that what is delivered twice can be counted once."""
        return f"{self.array}:{self.start_sample}"

    @property
    def seconds(self) -> float:
        return (self.end_sample - self.start_sample) / RATE


class Excerpt(Span, frozen=True, kw_only=True):
    """A span with its audio, which may reach beyond it on both sides. Channel i is the array's microphone i."""

    pcm: Pcm
    pcm_start_sample: Sample
    faults: dict[int, Fault] = {}  # by channel; a channel that is absent is healthy

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.span.start < self.span.stop <= self.pcm.frames:
            raise ValueError(f"the {self.pcm.frames} frames of audio do not cover the span")
        if any(not 0 <= channel < self.pcm.channels for channel in self.faults):
            raise ValueError(f"faults name a channel that the {self.pcm.channels}-channel audio lacks")

    @property
    def span(self) -> slice:
        """The frames of `pcm` that lie within the span."""
        return slice(self.start_sample - self.pcm_start_sample, self.end_sample - self.pcm_start_sample)

    @property
    def healthy(self) -> list[int]:
        """The channels that have no fault."""
        return [channel for channel in range(self.pcm.channels) if channel not in self.faults]


class Chunk(Excerpt, frozen=True, kw_only=True):
    """A few seconds of an array. Spans of chunks never overlap; a sound belongs to the one that holds its onset."""

    is_board: bool = False  # its microphones are so close together that they hear alike
    along_m: list[Annotated[float, msgspec.Meta(ge=-1000, le=1000)]] = []  # each microphone's x; empty with no farm

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.along_m) not in (0, self.pcm.channels):
            raise ValueError(f"{len(self.along_m)} microphones have a place, and the audio has {self.pcm.channels}")


class Cough(Excerpt, frozen=True, kw_only=True):
    """One cough, with a little of the audio before it to show the background."""

    cough_probability: Probability
    model: Name
    mics: list[Annotated[int, msgspec.Meta(ge=0)]] = []  # of a long array, channel i is microphone mics[i]
    mask: CoughMask | None = None  # a model that classifies clips gives none
    phases_only: bool = False  # it may have held speech, so `pcm` has only the weighted phases of the mask's cells

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mics and not len(self.mics) == len(set(self.mics)) == self.pcm.channels:
            raise ValueError(f"mics must name a different microphone for each of {self.pcm.channels} channels")
        if self.mask and max(self.mask.channels) >= self.pcm.channels:
            raise ValueError(f"the mask names a channel that the {self.pcm.channels}-channel audio lacks")


class Clip(Excerpt, frozen=True, kw_only=True):
    """One sound of any label on its clearest channel, for a person to hear and for the model to learn from."""

    label: Label
    cough_probability: Probability
    model: Name
    network: Name  # clips that share it have comparable embeddings
    embedding: Annotated[bytes, msgspec.Meta(min_length=2, max_length=MAX_EMBEDDING_BYTES)]  # little-endian float16

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pcm.channels != 1 or self.pcm.frames > MAX_CLIP_FRAMES:
            raise ValueError(f"a clip has one channel of at most {MAX_CLIP_FRAMES} frames")
        if len(self.embedding) % 2 or not np.isfinite(np.frombuffer(self.embedding, "<f2")).all():
            raise ValueError("the embedding is not a row of finite 16-bit numbers")


class Sound(msgspec.Struct, frozen=True, kw_only=True):
    start_sample: Sample
    end_sample: Sample
    label: Label
    cough_probability: Probability
    behavior: Name | None = None  # of a normal call
    continues_call: bool = False  # a later syllable of the call before it, so not a call of its own
    mic: Annotated[int, msgspec.Meta(ge=0)] | None = None  # that heard it best


class Sounds(Span, frozen=True, kw_only=True):
    """All that one chunk held. It is sent for a quiet chunk too: its span is the time that was heard."""

    model: Name
    sounds: list[Sound]
    behavior_model: Annotated[str, msgspec.Meta(max_length=200)] = ""  # changes with every refit or renaming
    faults: dict[int, Fault] = {}
    # For each of the array's microphones, the share of ordinary coughs near it that would have been found in this
    # chunk. It is empty where that was not measured, as in older messages and with older model bundles.
    hearing: list[Probability] = []


class Located(Span, frozen=True, kw_only=True):
    """A cough and where it came from. It has a `cage` only if its outcome is `placed`."""

    cough_probability: Probability
    model: Name
    outcome: Outcome
    position_m: tuple[float, float, float] | None = None
    cage: Name | None = None
    cage_probability: Probability | None = None
    candidates: dict[Name, Probability] = {}  # the likeliest cages, `cage` among them; they sum to at most 1
    # Where no cage can be told, the stretch of the aisle that holds the hen four times in five, as x from and x to.
    stretch_m: tuple[float, float] | None = None
    # How far its direct sound stood above all else, at best. Of arrays that heard one cough, the nearest has the most.
    clarity_db: float | None = None


M = TypeVar("M", bound=Message)


def encode(message: Message) -> bytes:
    return msgspec.msgpack.encode(message)


def decode(data: bytes, kind: type[M]) -> M:
    """Raises DeploymentError for a later release's message, and InputError for one that is no `kind` at all."""
    return decode_versioned(data, kind, latest=VERSION, what=f"{kind.__name__} message")

"""The Kafka topics, and how long each keeps what it holds."""

from dataclasses import dataclass

MIB = 1024 * 1024
MAX_MESSAGE_BYTES = 4 * MIB  # a chunk of 16 channels is 3.3 MB; a larger message goes in parts
ENVELOPE_BYTES = 64 * 1024  # room for a dead letter's reason around the largest message
SEGMENTS = 6  # Kafka deletes whole segments, so it overshoots a limit by up to one part in this many


@dataclass(frozen=True)
class Topic:
    name: str
    hours: int
    holds_audio: bool = False
    holds_rejects: bool = False
    one_partition: bool = False
    compacted: bool = False  # the latest message of each key is kept for ever, and earlier ones for about `hours`

    def config(self, audio_mib_per_partition: int) -> dict[str, str]:
        config = {
            "retention.ms": self.hours * 3_600_000,
            "segment.ms": self.hours * 3_600_000 // SEGMENTS,
            "max.message.bytes": MAX_MESSAGE_BYTES + ENVELOPE_BYTES * self.holds_rejects,
        }
        if self.holds_audio or self.holds_rejects:
            config["retention.bytes"] = audio_mib_per_partition * MIB
            config["segment.bytes"] = max(audio_mib_per_partition * MIB // SEGMENTS, 2 * MAX_MESSAGE_BYTES)
        # By the broker's clock, or a sender whose clock is behind would have its messages deleted as they arrive.
        policy = {"message.timestamp.type": "LogAppendTime"} | ({"cleanup.policy": "compact"} if self.compacted else {})
        return policy | {key: str(value) for key, value in config.items()}


AUDIO = Topic("audio", hours=1, holds_audio=True)  # may hold workers' speech
SOUNDS = Topic("sounds", hours=7 * 24)
COUGHS = Topic("coughs", hours=24, holds_audio=True)
LOCATED = Topic("located", hours=7 * 24)
ARRIVALS = Topic("arrivals", hours=24)
WIRING = Topic("wiring", hours=6, compacted=True)  # a message a minute for each array, which every localizer reads
CLIPS = Topic("clips", hours=24, holds_audio=True)
HEADS = Topic("heads", hours=7 * 24, compacted=True)
DEAD = Topic("dead-letters", hours=7 * 24, holds_rejects=True, one_partition=True)
HELD = Topic("held", hours=7 * 24, holds_rejects=True, one_partition=True)
RECORDINGS = Topic("recordings", hours=7 * 24, compacted=True)  # which files were sent; no audio
CLOCK = Topic("clock", hours=1, one_partition=True)  # empty messages, by which ingest reads the broker's clock

TOPICS = (AUDIO, SOUNDS, COUGHS, LOCATED, ARRIVALS, WIRING, CLIPS, HEADS, DEAD, HELD, RECORDINGS, CLOCK)

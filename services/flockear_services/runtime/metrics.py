"""Every metric that a service process keeps about itself. The farm's own figures are read from Redis by alerting."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

MESSAGES = Counter("flockear_messages", "Messages processed.", ["topic"])
SET_ASIDE = Counter(
    "flockear_dead_letters",
    "Messages set aside: on `dead-letters` if malformed; on `held` to be tried again after the next start.",
    ["topic"],
)
LAG = Gauge("flockear_consumer_lag_messages", "Messages waiting in this replica's partitions.", ["topic"])
LAG_SECONDS = Gauge("flockear_consumer_lag_seconds", "How long the latest message waited; 0 when idle.", ["topic"])
LATENCY = Histogram(
    "flockear_event_latency_seconds",
    "From the start of a message's audio to the end of its processing.",
    ["topic"],
    buckets=(1, 2, 3, 4, 5, 5.5, 5.75, 5.8, 5.9, 6, 6.5, 7, 10, 30, 120, 600),
)

WIRING_FAULT = Gauge(
    "flockear_array_wiring_fault",
    "1 while the self-check holds these channels to be `swapped` or `misplaced`. Every localizer reports it.",
    ["house", "aisle", "array", "kind", "channels"],
)

INGEST_CONNECTED = Gauge("flockear_ingest_connected", "1 while the array's source delivers audio.", ["array"])
INGEST_SECONDS = Counter("flockear_ingest_audio_seconds", "Audio captured.", ["array"])
INGEST_GAP_SECONDS = Counter("flockear_ingest_gap_seconds", "Time lost to overruns and outages.", ["array"])
INGEST_DROPPED_SECONDS = Counter("flockear_ingest_dropped_seconds", "Audio dropped from a full spool.", ["array"])
INGEST_SPOOL_BYTES = Gauge("flockear_ingest_spool_bytes", "Audio waiting on disk for Kafka.")
INGEST_SPOOL_RATIO = Gauge("flockear_ingest_spool_ratio", "How full its spool is; at 1 the oldest goes.", ["array"])
INGEST_CLOCK_OFFSET = Gauge(
    "flockear_ingest_clock_offset_seconds",
    "How far the clock of the array's machine is ahead of Kafka's. Beyond 10 s either way, audio is dated by Kafka's.",
    ["array"],
)
AUDIO_RETENTION = Gauge(
    "flockear_audio_retention_seconds",
    "How long an outage of the classifiers the audio topic covers. Every ingest reports it; take the least.",
    ["topic"],
)
AUDIO_UNREAD = Gauge(
    "flockear_audio_unread_ratio",
    "The share of that which the classifiers have not read, in the fullest partition. At 1, unread audio is deleted.",
    ["topic"],
)

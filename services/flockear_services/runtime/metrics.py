"""Every metric that a service process keeps about itself. The farm's own figures are read from Redis by alerting."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

MESSAGES = Counter("flockear_messages", "Messages processed and acknowledged.", ["topic"])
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

INGEST_CONNECTED = Gauge("flockear_ingest_connected", "1 while the array's source delivers audio.", ["array"])
INGEST_SECONDS = Counter("flockear_ingest_audio_seconds", "Audio captured.", ["array"])
INGEST_GAP_SECONDS = Counter("flockear_ingest_gap_seconds", "Time lost to overruns and outages.", ["array"])
INGEST_DROPPED_SECONDS = Counter("flockear_ingest_dropped_seconds", "Audio dropped from a full spool.", ["array"])
INGEST_SPOOL_BYTES = Gauge("flockear_ingest_spool_bytes", "Audio waiting on disk for Kafka.")

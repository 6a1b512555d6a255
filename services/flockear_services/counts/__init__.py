"""The counts in Redis, which alerting writes and the console reads."""

"""Kafka: topics, delivery at least once, and dead letters."""

"""Sends files and live streams to Kafka as chunks."""

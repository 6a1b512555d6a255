"""Serves a simulated house as live streams."""

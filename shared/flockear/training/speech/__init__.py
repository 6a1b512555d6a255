"""Trains the network that keeps human speech out of stored audio."""

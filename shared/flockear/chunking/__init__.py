"""Cuts audio into chunks that stand alone, and sounds out of chunks."""

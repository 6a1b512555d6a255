"""Finds where a cough came from, and so its cage."""

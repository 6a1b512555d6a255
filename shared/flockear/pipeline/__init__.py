"""Runs the stages over files, with no servers."""

"""Breaks a live pipeline in every way that it should survive, for `make chaos` and its test."""

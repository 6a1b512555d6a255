"""Trains and scores models."""

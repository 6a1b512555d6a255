"""Hears laying hens cough and names the cage."""

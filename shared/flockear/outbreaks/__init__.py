"""Counts coughs by cage and decides when they are a spike."""

"""Clusters calls into behaviours, scores the clusters, and trains the encoder that describes a call."""

"""Refits a model's last layer to a farm's reviews, and checks that it is better."""

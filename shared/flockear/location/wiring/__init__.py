"""The self-check: the flock's own sounds test an array's order of channels, its positions and the speed of sound."""

"""The functions that `flockear` exports, which the commands of the same names call."""

"""Virtual microphone arrays in a simulated house."""

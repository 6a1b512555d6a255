"""Finds the sounds in a chunk and tags each one."""

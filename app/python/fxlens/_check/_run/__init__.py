"""Runs a past state of a graph, leaving the program's own tensors and generators alone."""

"""Follows live FX graphs, and finds the edits between their states."""

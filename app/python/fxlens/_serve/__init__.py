"""Runs passes and commands for the window."""

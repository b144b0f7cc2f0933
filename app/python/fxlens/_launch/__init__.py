"""Starts a recording: of a command, or inside a `with` block."""

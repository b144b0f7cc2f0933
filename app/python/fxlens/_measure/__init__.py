"""Measures a whole command, with Inductor alone and with the backend."""

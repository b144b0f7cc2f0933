"""Tells a wrong result from one that is rounded differently."""

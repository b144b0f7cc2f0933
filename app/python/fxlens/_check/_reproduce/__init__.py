"""Writes a fault as a script in plain PyTorch."""

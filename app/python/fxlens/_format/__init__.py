"""Spells graphs and records as the .fxlens format does."""

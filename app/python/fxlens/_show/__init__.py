"""`fxlens.show`."""

"""Runs the stages of a compilation on the tensors of the real run, and judges them."""

"""The state of one process's recording."""

"""Times what the user runs today: a region under torch.compile, and a whole command."""

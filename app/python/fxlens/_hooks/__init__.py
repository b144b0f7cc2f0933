"""Where the recorder attaches to PyTorch and ExecuTorch."""

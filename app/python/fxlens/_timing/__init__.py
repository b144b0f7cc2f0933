"""Times a region as Inductor runs it, by the method of `fxlens-gpu`."""

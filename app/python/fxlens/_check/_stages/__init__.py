"""The check of each stage, and the search for the place to blame."""

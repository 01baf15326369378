"""A Report in each output format, and the plots."""

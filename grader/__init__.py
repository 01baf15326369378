"""gdgrade: a gradient-descent course and its grader."""

__version__ = "0.1.0"

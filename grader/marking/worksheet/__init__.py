"""Exercise 5: two iterations by hand."""

from grader.marking.worksheet.keys import KeyIndex
from grader.marking.worksheet.verdicts import mark_worksheet

__all__ = ["KeyIndex", "mark_worksheet"]

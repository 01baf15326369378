"""The failures that end a command, each with its exit code."""


class GdgradeError(Exception):
    """A message for the user that names the cause and the way on."""

    exit_code: int


class UnusableInput(GdgradeError):
    """A wrong call, or a file that cannot be used."""

    exit_code = 2


class GraderFailure(GdgradeError):
    """The grader's own failure, which must never become a learner's zero."""

    exit_code = 3

"""What both sides agree on.

A request is a line of JSON. The child has one stream back, which is also its stdout and stderr, so that prints and
messages stay in order: a message is MARK and a line of JSON, and all else was printed.
"""

import sys

MARK = b"\xffgdgrade"  # No UTF-8 text holds this first byte.
INTERRUPT = b"where\n"  # Stands in for a signal on the portable path.
CHUNK = 65536

MAX_DEPTH = 20
MAX_INT = 2**63
MAX_TEXT = 500
MAX_FRAMES = 20
MAX_NAMES = 2000
MAX_PROBLEMS = 20

# After so many top-level statements had to be stopped, only the definitions among the rest are run.
SKIPS_BEFORE_CAUTION = 3

# A learner's file of one of these names is never imported in the library's place.
NEVER_SHADOWED = sys.stdlib_module_names | {"numpy", "scipy", "sklearn", "pandas", "matplotlib", "sympy", "__main__"}

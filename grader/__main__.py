import sys

# `python -m` puts the current folder first on the path, where a learner's random.py would replace the real one.
if not sys.flags.safe_path:
    del sys.path[0]

from grader.cli import main

main(prog_name="gdgrade")

"""Hand-ins for exercises 1 to 5, as files by path."""

import json
from pathlib import Path

from grader.curriculum.course import COURSE
from grader.marking.kinds import stub_bytes
from grader.maths.points import EXAMPLE

ROOT = Path(__file__).parents[2]
EXERCISES = COURSE[:5]
WANTED = [each.file for each in EXERCISES]
RIGHT = {each.file: (ROOT / "solutions" / each.file).read_bytes() for each in COURSE}
STUBS = {each.file: stub_bytes(each, EXAMPLE) for each in EXERCISES}
ONE, TWO, THREE, FORMULAS, WORKSHEET = (RIGHT[name] for name in WANTED)
PDF = b"%PDF-1.7\n\x00\x01"
RTF = b"{\\rtf1\\ansi " + FORMULAS + b"}"
NOTEBOOK = b'{"cells": [{"cell_type": "code", "source": ["def gradients(x, y, w, b):\\n", "    return 0, 0"]}]}'


def inside(folder, files):
    return {f"{folder}/{name}": data for name, data in files.items()}


def all_but(*names):
    return {name: RIGHT[name] for name in WANTED if name not in names}


def text(source, kind="markdown"):
    return {"cell_type": kind, "metadata": {}, "source": source.splitlines(keepends=True)}


def notebook(*cells):
    """Each cell is its code, or what `text` gives."""
    run = {"execution_count": 1, "outputs": [{"output_type": "stream", "name": "stdout", "text": "SECRET OUTPUT"}]}
    cells = [text(each, "code") | run if isinstance(each, str) else each for each in cells]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1).encode()

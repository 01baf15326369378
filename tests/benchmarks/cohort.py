"""The class that every grader is timed on. Each file stands alone; a wrong student drops the 2 in exercises 2 and 3."""

import json
from collections import namedtuple
from pathlib import Path

PURE = {
    "head": "",
    "predict": "[w * xi + b for xi in x]",
    "err": "[w * xi + b - yi for xi, yi in zip(x, y)]",
    "mse": "sum(v * v for v in e) / len(e)",
    "dot": "sum(v * xi for v, xi in zip(e, x))",
    "total": "sum(e)",
}
NUMPY = {
    "head": "import numpy as np\n",
    "predict": "w * np.asarray(x) + b",
    "err": "w * np.asarray(x) + b - np.asarray(y)",
    "mse": "np.mean(e ** 2)",
    "dot": "np.dot(e, x)",
    "total": "np.sum(e)",
}
GRAD = "    e = {err}\n    dw = {k} / len(x) * {dot}\n    db = {k} / len(x) * {total}\n"
SOURCES = {
    1: "def predict(x, w, b):\n    return {predict}\n\ndef errors(x, y, w, b):\n    return {err}\n\n"
    "def mse(x, y, w, b):\n    e = errors(x, y, w, b)\n    return {mse}\n",
    2: "def gradients(x, y, w, b):\n" + GRAD + "    return dw, db\n",
    3: "def update(param, gradient, learning_rate):\n    return param - learning_rate * gradient\n\n"
    "def step(x, y, w, b, learning_rate):\n"
    + GRAD
    + "    return update(w, dw, learning_rate), update(b, db, learning_rate)\n",
}
X, Y = [1, 2, 3, 4, 5], [2, 4, 5, 4, 5]
DATA = [
    (X, Y, 0, 0),
    (X, Y, 0.264, 0.08),
    ([-2, 0.5], [1, -3], -1.5, 2),
    ([1, 2], [3, 5], 2, 1),
    ([3], [7], 1, 1),
    ([0, 0], [1, 2], 4, 0),
    (X, Y, 1, -1),
    ([10, 20, 30, 40], [1, 2, 3, 5], 0.5, 0.25),
]
CALLS = {
    1: [("predict", (d[0], *d[2:])) for d in DATA[1:3]] + [(f, d) for f in ("errors", "mse") for d in DATA[:3]],
    2: [("gradients", d) for d in DATA],
    3: [("update", a) for a in [(0, -26.4, 0.01), (0.08, -6.256, 0.01), (1, 0, 0.5), (-2, 4, 0.25)]]
    + [("step", (*d, 0.01)) for d in DATA[:4]],
}
NUMS = "def nums(v):\n    return [round(float(i), 8) + 0.0 for i in (v if hasattr(v, '__len__') else [v])]\n"
Case = namedtuple("Case", "name func call want")
Student = namedtuple("Student", "id path numpy wrong")


def source(k, numpy=False, wrong=False):
    style = NUMPY if numpy else PURE
    return style["head"] + SOURCES[k].format(k=1 if wrong else 2, **style)


def answers(k, wrong=False):
    scope = {}
    exec(NUMS + source(k, wrong=wrong), scope)
    return [scope["nums"](scope[f](*args)) for f, args in CALLS[k]]


CASES = {
    k: [
        Case(f"test_ex{k}_{f}_{i}", f, f"{f}{args}", want)
        for i, ((f, args), want) in enumerate(zip(CALLS[k], answers(k), strict=True), 1)
    ]
    for k in CALLS
}
IMPORTS = {k: f"from exercises.exercise{k} import {', '.join(sorted(dict(CALLS[k])))}\n" for k in CALLS}
assert answers(2)[:2] == [[-26.4, -8], [-20.112, -6.256]] and answers(3)[4:6] == [[0.264, 0.08], [0.46512, 0.14256]]


def expected(student, exercises=(1, 2, 3)):
    """How many tests this student should pass."""
    return sum(got == c.want for k in exercises for got, c in zip(answers(k, student.wrong), CASES[k], strict=True))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text, indent=1), encoding="utf-8")


def write_student(root, sid, numpy=False, wrong=False):
    path = Path(root).resolve() / sid
    for k in SOURCES:  # unique as text and as syntax tree, so no content cache can skip a file
        write(path / f"exercises/exercise{k}.py", f"AUTHOR = '{sid}, exercise {k}'\n" + source(k, numpy, wrong))
    return Student(sid, path, numpy, wrong)


def write_cohort(root, n=40):
    """Half use numpy and a third have the wrong gradient, spread evenly over two round-robin shards."""
    return [write_student(root, f"s{i:04}", numpy=i % 4 in (1, 2), wrong=i % 3 == 2) for i in range(n)]

"""The autograders that `gdgrade package` writes."""

import re
import zipfile
from dataclasses import replace
from importlib.metadata import requires
from pathlib import Path

from grader.classroom.assignment import Assignment
from grader.classroom.keys import IssuedTables
from grader.classroom.preflight import require_passing_solutions
from grader.errors import UnusableInput
from grader.files import write_whole
from grader.platforms.autograder import BUNDLE, SECRET, Bundle
from grader.platforms.ci import template
from grader.platforms.wheel import WHEEL_NAME, build_wheel, zipped
from grader.render.gradescope import render_ungraded

# Plots, pages, the gradebook and the terminal need the other dependencies.
_FOR_MARKING = (
    "charset-normalizer", "click", "landlock", "lark", "numpy", "packaging", "psutil", "pydantic", "pyseccomp",
    "pytest", "sympy",
)  # fmt: skip
_GRADESCOPE_MEMORY_MB = 512  # With the grader's own needs, this fits a container of 768 MB.


def package_gradescope(assignment: Assignment, out: Path) -> Path:
    """Writes the private zip: at `out`, or inside it if that is no zip's name."""
    path = out if out.suffix.lower() == ".zip" else out / "autograder.zip"
    if path.exists() and not (zipfile.is_zipfile(path) and (zipfile.Path(path) / BUNDLE).exists()):
        raise UnusableInput(f"{path} exists and is not an autograder made by gdgrade. Choose another --out.")
    require_passing_solutions(assignment)
    files = {
        **_common_files(_private_bundle(assignment), assignment),
        **{name: template(name).encode() for name in ("setup.sh", "run_autograder")},
        SECRET: assignment.secret.encode(),
        "ungraded.json": render_ungraded("the autograder did not finish.").encode(),
    }
    if assignment.settings.packages:  # They are large, and every run would compile them anew.
        files["setup.sh"] = files["setup.sh"].replace(b" --no-compile", b"")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    path.chmod(0o600)
    path.write_bytes(zipped(files))
    return path


def package_classroom50(assignment: Assignment, out: Path) -> list[str]:
    """Writes the public folder, and gives the exercises that it leaves out because their suites are private."""
    public = [each for each in assignment.exercises if each.is_built_in]
    left_out = [each.id for each in assignment.exercises if not (each.is_built_in or each.is_question)]
    if not public:
        raise UnusableInput(
            "Classroom 50 publishes its autograders, and this assignment has only exercises of your own, whose "
            "suites are private. Grade the clones with `gdgrade grade` instead."
        )
    if assignment.is_exposed_by(out):
        raise UnusableInput(f"{out} would publish the assignment's secret or keys. Choose another --out.")
    if (out / "autograder.py").exists() and not (out / BUNDLE).exists():
        raise UnusableInput(f"{out} holds an autograder that gdgrade did not make. Move it, or choose another --out.")
    public += [replace(each, folder=None) for each in assignment.questions]
    files = _common_files(Bundle(exercises=public, limits=assignment.limits, left_out=left_out), assignment)
    out.mkdir(parents=True, exist_ok=True)
    for name, data in (files | {"autograder.py": template("autograder.py.in").encode()}).items():
        write_whole(out / name, data)
    return left_out


def _private_bundle(assignment: Assignment) -> Bundle:
    with assignment.gradebook() as book:
        students, datasets = book.students(), book.datasets() if assignment.is_personal else {}
    if assignment.worksheets and not datasets:
        raise UnusableInput(
            f"No student has points for {assignment.worksheets[0].id} yet, so every worksheet would score zero. "
            f"First run: gdgrade generate {assignment.name} --roster FILE --out DIR"
        )
    issued = IssuedTables(assignment)
    tables = {each.id: issued.of(each.id) for each in students}
    for exercise in assignment.with_student_data:
        if not students or any(exercise.id not in each for each in tables.values()):
            raise UnusableInput(
                f"Not every student's key has up-to-date data for {exercise.id}. "
                f"First run: gdgrade generate {assignment.name} --out DIR"
            )
    limits = assignment.limits
    return Bundle(
        exercises=[replace(each, folder=None) for each in assignment.exercises],
        limits=replace(limits, memory_mb=min(limits.memory_mb, _GRADESCOPE_MEMORY_MB)),
        students=students,
        datasets=datasets,
        tables=tables,
    )


def _common_files(bundle: Bundle, assignment: Assignment) -> dict[str, bytes]:
    needed = [line for line in requires("gdgrade") or [] if re.split(r"[^\w-]", line)[0] in _FOR_MARKING]
    return {
        BUNDLE: bundle.model_dump_json().encode(),
        WHEEL_NAME: build_wheel(),
        "requirements.txt": "".join(f"{line}\n" for line in (*needed, *assignment.settings.packages)).encode(),
    }

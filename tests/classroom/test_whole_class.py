"""From a Canvas roster, through a Canvas download with resubmissions and accidents, to Canvas's gradebook filled in."""

import csv
import io
import sys
import zipfile

import pytest

from grader.cli.staff import operating
from tests.classroom.cohort import (
    CRASHING_2,
    HALVED_2,
    LOOPING_2,
    RIGHT_1,
    RIGHT_2,
    attempts_in,
    configure,
    grades,
    rows_of,
    totals,
    worked_sheet,
    write,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="grading is confined, which needs Linux")

STUDENTS = range(300)
COLUMN = "Homework 1 (77)"
SETTINGS = 'time_zone = "Europe/Paris"\ndeadline = 2027-03-01\nlate_penalty = 10'


def sis_id(number):
    return f"{number:05}"


def canvas_gradebook(path):
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (76)", COLUMN, "Final Score"])
        table.writerow(["    Points Possible", "", "", "", "", "5.00", "20.00", "(read only)"])
        for number in STUDENTS:  # Everyone has a namesake.
            table.writerow(
                [f"Núñez {number % 150}, Zoë", 1000 + number, sis_id(number), f"z{number}", "A", "4.50", "", ""]
            )
        table.writerow(["Student, Test", 9999, "", "0f3a", "A", "", "", ""])
    return path


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def download(path, uploads, first_attachment):
    files = {"__MACOSX/._litter": b"\0", ".DS_Store": b"\0"}
    for number, own in uploads.items():
        for attachment, (name, content) in enumerate(own.items(), first_attachment + 10 * number):
            files[f"núñezzoë_{'LATE_' * (number % 30 == 9)}{1000 + number}_{attachment}_{name}"] = content
    path.write_bytes(zipped(files))
    return path


def first_upload(number, sheet):
    """What this student uploads, and the total that it earns: 6, 9 and 5 for exercises 1, 2 and 5."""
    right = {"exercise1.py": RIGHT_1, "exercise2.py": RIGHT_2, "exercise5.txt": sheet}
    if number == 50:
        return right | {"exercise2.py": LOOPING_2}, 11
    accidents = {
        0: (right | {"exercise2.py": HALVED_2}, 11),
        1: (right | {"exercise1.py": RIGHT_1.replace("/ len(x)", "")}, 18),
        2: ({"my work.zip": zipped({f"hw/exercises/{name}": data for name, data in right.items()})}, 20),
        3: ({"Exercise1 (1).py": RIGHT_1, "exercise2-3.py": RIGHT_2.encode("utf-8-sig"), "exercise5.txt": sheet}, 20),
        4: (right | {"exercise5.txt": sheet.replace("\n", "\r\n").replace(".", ",").encode("utf-16")}, 20),
        5: ({}, None),
        6: ({"work.zip": b"PK cut short"}, None),
        7: (right | {"exercise2.py": CRASHING_2}, 11),
        8: (right | {"exercise2.py": "def gradients(:"}, 11),
        9: (right, 16),  # Two days late.
        10: ({"essay.pdf": b"%PDF"}, None),
        11: ({"exercise2.py": RIGHT_2}, 9),
    }
    return accidents.get(number % 30, (right, 20))


def second_upload(number, first):
    resent = {
        0: ({"exercise2-1.py": RIGHT_2}, 20),
        6: ({"exercise1.py": RIGHT_1}, 6),
        12: ({"exercise2-1.py": HALVED_2}, 11),
    }
    return resent.get(number % 30, first)


def test_three_hundred_students(gdgrade, tmp_path):
    hw, out, canvas = tmp_path / "hw1", tmp_path / "results", canvas_gradebook(tmp_path / "Grades.csv")
    gdgrade("new", hw)
    configure(hw, SETTINGS, "exercise1 = 6\nexercise2 = 9\nexercise5 = 5", "[limits]\ncpu_seconds = 0.5")
    assert gdgrade("generate", hw, "--roster", canvas, "--out", tmp_path / "handout", "--shared").exit_code == 0
    times = tmp_path / "times.csv"
    times.write_text(
        "id,submitted_at\n" + "".join(f"z{n},2027-03-0{3 if n % 30 == 9 else 1} 23:30\n" for n in STUDENTS)
    )

    def grade(name, plan):
        uploads = {number: files for number, (files, _) in plan.items()} | {5000: {"exercise2.py": RIGHT_2}}
        archive = download(tmp_path / name, uploads, 10**5 * len(name))
        result = gdgrade("grade", hw, archive, "--out", out, "--times", times)
        expected = {sis_id(number): "" if total is None else str(total) for number, (_, total) in plan.items()}
        assert totals(out) == expected | {"": ""}
        assert all(row["reason"] for row in grades(out).values() if not row["total"])
        return result

    first = {number: first_upload(number, worked_sheet(hw, sis_id(number))) for number in STUDENTS}
    assert grade("submissions.zip", first).exit_code == 0
    final = {number: second_upload(number, first[number]) for number in STUDENTS}
    assert grade("submissions (1).zip", final).exit_code == 0
    assert "0 new attempts" in grade("submissions (1).zip", final).output
    with operating(hw) as operations:
        assert len(attempts_in(operations)) == 270 + 30
    assert len(list((out / "reports").iterdir())) == 2 * 280

    assert gdgrade("export", hw, canvas, "--out", tmp_path / "upload.csv").exit_code == 0
    before, after = rows_of(canvas), rows_of(tmp_path / "upload.csv")
    assert [float(row[COLUMN]) if row[COLUMN] else None for row in after[1:-1]] == [
        total for _, total in final.values()
    ]
    assert [row | {COLUMN: ""} for row in after] == [row | {COLUMN: ""} for row in before]


def test_a_failure_of_the_grader_or_a_slow_student_costs_no_neighbour_their_grade(gdgrade, hw, tmp_path):
    suite = "import time\nfrom one import f\ndef test_f():\n    time.sleep(f() / 10)\n    assert f() != 1 or nowhere"
    own = {"exercise.toml": 'title = "one"', "one.py": "def f(): ...", "test_one.py": suite}
    write(hw / "exercises/one", own)
    configure(hw, exercises="one = 10")
    results = {f"s{number:02}": {2: 1, 13: 6}.get(number, 0) for number in range(40)}
    for student, result in results.items():
        write(tmp_path / "work" / student, {"one.py": f"def f(): return {result}"})
    assert gdgrade("grade", hw, tmp_path / "work", "--out", tmp_path / "out", "--workers", 1).exit_code == 3
    assert totals(tmp_path / "out") == dict.fromkeys(results, "10") | {"s02": ""}

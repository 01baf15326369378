"""What marking found, with one current result for each set of a student's files."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from datetime import UTC, datetime
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import delete, insert, select, update

from grader import __version__
from grader.errors import GraderFailure
from grader.gradebook.database import Database, Whose, only
from grader.gradebook.records import Marked, Result
from grader.gradebook.schema import failures, results
from grader.report import Report
from grader.text import printable

Work = tuple[str, str]  # A student, and the digest of their files.

_SUMMARY = select(results.c.student, results.c.digest, *(results.c[field.name] for field in fields(Result)))


class Results:
    def __init__(self, database: Database) -> None:
        self._database = database

    def current(self, student: Whose = None) -> tuple[dict[Work, Result], dict[Work, str]]:
        """The results, and the causes of failures to mark: everyone's, or only one student's."""
        with self._database.reading() as db:
            rows = db.execute(_SUMMARY.where(results.c.is_current, only(results.c.student, student)))
            found = {(row[0], row[1]): _result(row) for row in rows}
            failed = db.execute(select(failures).where(only(failures.c.student, student)))
            return found, {(row.student, row.digest): row.cause for row in failed}

    def marked(self, settings_hash: str) -> set[Work]:
        """All that has a result under these settings."""
        query = select(results.c.student, results.c.digest).filter_by(settings_hash=settings_hash, is_current=True)
        with self._database.reading() as db:
            return {(student, digest) for student, digest in db.execute(query)}

    def outdated(self, settings_hash: str) -> set[Work]:
        """All whose result is from other settings."""
        query = select(results.c.student, results.c.digest).filter_by(is_current=True)
        with self._database.reading() as db:
            return {(row[0], row[1]) for row in db.execute(query.where(results.c.settings_hash != settings_hash))}

    def history(self, student: str, digest: str) -> list[Result]:
        """Every result that these files have had, oldest first."""
        query = _SUMMARY.where(results.c.student == student, results.c.digest == digest).order_by(results.c.id)
        with self._database.reading() as db:
            return list(map(_result, db.execute(query)))

    def reports(self, wanted: Iterable[Result]) -> list[Report]:
        ids = [result.id for result in wanted]
        with self._database.reading() as db:
            texts = dict(db.execute(select(results.c.id, results.c.report).where(results.c.id.in_(ids))).all())
        try:
            return [_reader().validate_json(texts[each]) for each in ids]
        except ValidationError as error:
            cause = error.errors()[0]["msg"]
            raise GraderFailure(
                f"A report in the gradebook is damaged ({cause}). Make it anew with: gdgrade regrade"
            ) from error

    def record(self, outcomes: Mapping[Work, Marked | str], settings_hash: str, replace: bool = False) -> None:
        """A text is the cause of a failure. A result under these settings is kept, unless `replace`."""
        students = {student for student, _ in outcomes}
        digests = {digest for _, digest in outcomes}
        theirs = results.c.student.in_(students) & results.c.digest.in_(digests) & results.c.is_current
        with self._database.writing() as db:
            for row in db.execute(select(failures).where(failures.c.student.in_(students))).all():
                if (row.student, row.digest) in outcomes:
                    db.execute(delete(failures).filter_by(student=row.student, digest=row.digest))
            present = {(row.student, row.digest): row for row in db.execute(select(results).where(theirs))}
            new, replaced = [], []
            for (student, digest), outcome in outcomes.items():
                if isinstance(outcome, str):
                    db.execute(insert(failures).values(student=student, digest=digest, cause=printable(outcome)))
                    continue
                found, old = _findings(outcome), present.get((student, digest))
                is_same = old and all(getattr(old, name) == value for name, value in found.items())
                if not old or old.settings_hash != settings_hash or (replace and not is_same):
                    new.append(found | {"student": student, "digest": digest})
                    replaced += [old.id] if old else []
            if replaced:
                db.execute(update(results).where(results.c.id.in_(replaced)).values(is_current=False))
            if new:
                common = {"settings_hash": settings_hash, "marked_at": datetime.now(UTC), "gdgrade": __version__}
                db.execute(insert(results), [row | common | {"is_current": True} for row in new])


def _result(row: Any) -> Result:
    *summary, copies, fingerprints, behaviours = row[2:]
    return Result(*summary, copies or {}, fingerprints or {}, behaviours or [])  # type: ignore[call-arg]


def _findings(marked: Marked) -> dict[str, Any]:
    exercises = marked.report.exercises
    named = {each.id: sorted({mistake for check in each.checks for mistake in check.mistakes}) for each in exercises}
    unnamed = {check.behaviour for each in exercises for check in each.checks if check.behaviour and not check.mistakes}
    return {
        "scores": {each.id: each.exact_score for each in exercises},
        "mistakes": {exercise: mistakes for exercise, mistakes in named.items() if mistakes},
        "key_of": marked.key_of,
        "copies": marked.copies or None,
        "fingerprints": marked.fingerprints or None,
        "behaviours": sorted(unnamed) or None,
        "report": marked.report.to_json(),
    }


@cache
def _reader() -> TypeAdapter[Report]:
    return TypeAdapter(Report)

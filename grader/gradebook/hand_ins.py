"""Hand-ins as they arrived, and the imports that brought them. Nothing here is ever deleted."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import fields
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, func, insert, not_, or_, select, update

from grader.gradebook.database import Database, Whose, batches, only
from grader.gradebook.records import Additions, HandIn, Import, Unmatched
from grader.gradebook.schema import contents, hand_ins, imports, sightings, unmatched
from grader.submission import Account

_STANDING = select(imports.c.id).where(imports.c.undone_at.is_(None))
_FIELDS = [field.name for field in fields(HandIn)]

Sightings = dict[tuple[str, str], int | None]  # By seal and student, the place of the hand-in where it is known.


def counts(import_id: ColumnElement[int]) -> ColumnElement[bool]:
    """Whether a row came by no import, or by one that has not been undone."""
    return or_(import_id.is_(None), import_id.in_(_STANDING))


_OPEN = counts(unmatched.c.import_id) & or_(
    unmatched.c.settled_by.is_(None), not_(unmatched.c.settled_by.in_(_STANDING))
)


class HandIns:
    def __init__(self, database: Database) -> None:
        self._database = database

    def by_student(self, student: Whose = None) -> defaultdict[str, list[HandIn]]:
        """Every version of every hand-in that counts, in the order stored: everyone's, or only one student's."""
        with self._database.reading() as db:
            return _by_student(db, student)

    def is_empty(self) -> bool:
        with self._database.reading() as db:
            return db.scalar(select(hand_ins.c.id).where(counts(hand_ins.c.import_id)).limit(1)) is None

    def student_of(self, hand_in: int) -> str | None:
        with self._database.reading() as db:
            student: str | None = db.scalar(select(hand_ins.c.student).where(hand_ins.c.id == hand_in))
        return student

    def contents(self, hashes: Iterable[str]) -> dict[str, bytes]:
        with self._database.reading() as db:
            queries = (select(contents).where(contents.c.hash.in_(some)) for some in batches(set(hashes)))
            return {row.hash: row.data for query in queries for row in db.execute(query)}

    def unmatched(self) -> list[Unmatched]:
        with self._database.reading() as db:
            return list(_unmatched(db))

    def subjects(self) -> set[str]:
        """What the downloads so far have called the assignment."""
        with self._database.reading() as db:
            return set(db.scalars(select(imports.c.subject).where(imports.c.undone_at.is_(None)))) - {""}

    def imports_state(self) -> tuple[int, int]:
        """Changes with every import and every undo."""
        with self._database.reading() as db:
            made, undone = db.execute(select(func.count(), func.count(imports.c.undone_at))).one()
        return made, undone

    def add_upload(self, new: HandIn, data: Mapping[str, bytes], admit: Callable[[list[HandIn]], bool]) -> None:
        """Gives the hand-in its id, and stores it durably if `admit` says so on seeing the student's others."""
        with self._database.writing() as db:
            new.id = _next_id(db)
            if admit(_by_student(db, new.student)[new.student]):
                _store(db, [new], data)

    def add_import(
        self,
        source: str,
        subject: str,
        seals: Collection[str],
        compare: Callable[[Mapping[str, list[HandIn]], Sightings, list[Unmatched]], Additions],
    ) -> None:
        """All at once or not at all. `compare` is shown what is known, and says what the download adds to it."""
        with self._database.writing() as db:
            open_rows = _unmatched(db)
            added = compare(_by_student(db, None), _sightings(db, seals), list(open_rows))
            is_empty = not (added.hand_ins or added.unmatched or added.settled)
            row = {"source": source, "subject": subject, "is_empty": is_empty, "made_at": datetime.now(UTC)}
            db.execute(insert(imports), row)
            import_id = db.scalar(select(func.max(imports.c.id)))
            for number, hand_in in enumerate(added.hand_ins, _next_id(db)):
                hand_in.id, hand_in.import_id = number, import_id
            _store(db, added.hand_ins, added.contents)
            seen = [{"seal": seal, "student": each.student, "hand_in": each.place} for seal, each in added.sightings]
            for table, rows in ((sightings, seen), (unmatched, list(map(vars, added.unmatched)))):
                if rows:
                    db.execute(insert(table).values(import_id=import_id), rows)
            for some in batches(open_rows[each] for each in added.settled):
                db.execute(update(unmatched).where(unmatched.c.id.in_(some)).values(settled_by=import_id))

    def undo(self) -> Import | None:
        """Takes back the last import that found anything new, and those after it, which only read it again."""
        latest = select(imports).where(imports.c.undone_at.is_(None), not_(imports.c.is_empty))
        with self._database.writing() as db:
            if (last := db.execute(latest.order_by(imports.c.id.desc()).limit(1)).first()) is None:
                return None
            since = (imports.c.id >= last.id) & imports.c.undone_at.is_(None)
            db.execute(update(imports).where(since).values(undone_at=datetime.now(UTC)))
            brought = select(func.count(), func.count(hand_ins.c.revises)).where(hand_ins.c.import_id == last.id)
            rows, revisions = db.execute(brought).one()
        return Import(last.id, last.source, last.made_at, rows - revisions, revisions)


def _by_student(db: Connection, student: Whose) -> defaultdict[str, list[HandIn]]:
    query = select(*hand_ins.c[tuple(_FIELDS)]).where(only(hand_ins.c.student, student), counts(hand_ins.c.import_id))
    found = defaultdict(list)
    for row in db.execute(query.order_by(hand_ins.c.id)):
        each = HandIn(*row)
        each.account, each.time = Account(**row.account), row.time and datetime.fromisoformat(row.time)
        each.members, each.sequence = tuple(each.members or ()), tuple(each.sequence or ())
        found[each.student].append(each)
    return found


def _next_id(db: Connection) -> int:
    return (db.scalar(select(func.max(hand_ins.c.id))) or 0) + 1


def _store(db: Connection, new: Sequence[HandIn], data: Mapping[str, bytes]) -> None:
    for some in batches(new):
        rows = [
            {name: getattr(each, name) for name in _FIELDS}
            | {
                "account": {name: value for name, value in vars(each.account).items() if value},
                "time": each.time and each.time.isoformat(),
                "members": each.members or None,
                "sequence": each.sequence or None,
            }
            for each in some
        ]
        db.execute(insert(hand_ins), rows)
    for hashes in batches(data):
        stored = set(db.scalars(select(contents.c.hash).where(contents.c.hash.in_(hashes))))
        if blobs := [{"hash": each, "data": data[each]} for each in hashes if each not in stored]:
            db.execute(insert(contents), blobs)


def _sightings(db: Connection, seals: Collection[str]) -> Sightings:
    query = select(sightings).where(counts(sightings.c.import_id)).order_by(sightings.c.id)
    rows = (row for some in batches(seals) for row in db.execute(query.where(sightings.c.seal.in_(some))))
    return {(row.seal, row.student): row.hand_in for row in rows}


def _unmatched(db: Connection) -> dict[Unmatched, int]:
    rows = db.execute(select(unmatched).where(_OPEN).order_by(unmatched.c.id))
    return {Unmatched(row.source, row.label, row.reason): row.id for row in rows}

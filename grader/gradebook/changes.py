"""Whose grade each write may have changed. The database's own triggers note it, so no writer can forget to."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlalchemy import Connection, Table, func, select

from grader.gradebook.schema import changes, metadata

_NO_GRADE_IN = {
    "owner", "contents", "sightings", "listed_grades", "changes", "actions", "effects",
    "sign_ins", "ties", "earlier_tokens", "draft_versions", "draft_files",
}  # fmt: skip
# Whom a row concerns, where no column `student` says it. A row of any other table concerns everyone, and '' is nobody.
_CONCERNED = {
    "students": "SELECT {row}.id",
    "tokens": "SELECT CASE WHEN {row}.is_staff THEN '' ELSE {row}.holder END",
    "unmatched": "SELECT ''",
    "imports": "SELECT student FROM hand_ins WHERE import_id = {row}.id",
}
_PREFIX = "note_change_"
_POSTGRES_FUNCTIONS = (
    "SELECT proname FROM pg_proc JOIN pg_namespace AS space ON space.oid = pronamespace WHERE nspname = current_schema"
)


@dataclass
class Touched:
    """The students whom some writes concern."""

    students: set[str] = field(default_factory=set)
    is_everyone: bool = False

    @property
    def whose(self) -> list[list[str] | None]:
        """In parts that each fit in a query."""
        students = sorted(self.students)
        return [None] if self.is_everyone else [students[at : at + 500] for at in range(0, len(students), 500)]

    def add(self, more: "Touched") -> None:
        self.students |= more.students
        self.is_everyone |= more.is_everyone


def version(db: Connection) -> int:
    """Writers take turns, so it only ever rises."""
    return db.scalar(select(func.max(changes.c.id))) or 0


def touched_since(db: Connection, earlier: int) -> Touched:
    students = set(db.scalars(select(changes.c.student).where(changes.c.id > earlier)))
    return Touched(students - {None}, None in students)


def add_triggers(db: Connection) -> None:
    for table in metadata.sorted_tables:
        for statement in _triggers(table, db.dialect.name) if table.name not in _NO_GRADE_IN else ():
            db.exec_driver_sql(statement)


def drop_triggers(db: Connection) -> None:
    """A migration may rebuild a table that they name."""
    if db.dialect.name == "sqlite":
        kind, names = "TRIGGER {}", "SELECT name FROM sqlite_master WHERE type = 'trigger'"
    else:
        kind, names = "FUNCTION {} CASCADE", _POSTGRES_FUNCTIONS
    for name in db.exec_driver_sql(names).scalars().all():
        if name.startswith(_PREFIX):
            db.exec_driver_sql(f"DROP {kind.format(name)}")


def _triggers(table: Table, dialect: str) -> Iterator[str]:
    concerned = _CONCERNED.get(table.name, "SELECT {row}.student" if "student" in table.c else "SELECT NULL")
    for event, row in (("insert", "NEW"), ("update", "NEW"), ("delete", "OLD")):
        name, note = f"{_PREFIX}{table.name}_{event}", f"INSERT INTO changes (student) {concerned.format(row=row)};"
        trigger = f"CREATE TRIGGER {name} AFTER {event} ON {table.name} FOR EACH ROW"
        if dialect == "sqlite":
            yield f"{trigger} BEGIN {note} END"
        else:
            yield f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {note} RETURN NULL; END $$"
            yield f"{trigger} EXECUTE FUNCTION {name}()"

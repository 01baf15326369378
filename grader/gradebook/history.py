"""What staff did, who did it, and what it did to the grades. Nothing here is ever changed or deleted."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Select, func, insert, select, true

from grader.gradebook.database import Database, batches, only
from grader.gradebook.schema import actions, effects

FEW = 5


@dataclass(frozen=True, slots=True)
class Effect:
    """On one student, in the words that staff were shown."""

    student: str
    name: str
    assignment: str
    before: str
    after: str
    detail: str
    is_fall: bool  # A total became lower, or blank.

    @property
    def is_move(self) -> bool:
        return self.before != self.after

    @property
    def is_change(self) -> bool:
        return self.is_move or bool(self.detail)


@dataclass(frozen=True)
class Entry:
    id: int
    made_at: datetime
    who: str
    what: str
    students: int  # How many it concerned.
    effects: list[Effect]


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, who: str, what: str, caused: Sequence[Effect]) -> None:
        row = {
            "made_at": datetime.now(UTC),
            "who": who,
            "what": what,
            "students": len({each.student for each in caused}),
        }
        with self._database.writing() as db:
            db.execute(insert(actions), row)
            action = db.scalar(select(func.max(actions.c.id)))
            for some in batches(caused):
                rows = [{field.name: getattr(each, field.name) for field in fields(Effect)} for each in some]
                db.execute(insert(effects).values(action=action), rows)

    def entries(self, count: int, before: datetime | None = None, student: str | None = None) -> list[Entry]:
        """Newest first, each with its first few effects. With a student, only what concerned them."""
        theirs = actions.c.id.in_(select(effects.c.action).filter_by(student=student)) if student else true()
        chosen = select(actions).where(theirs, actions.c.made_at < before if before else true())
        return self._read(chosen.order_by(actions.c.id.desc()).limit(count), student, FEW)

    def entry(self, id: int, most: int | None = None) -> Entry | None:
        """With so many of its effects, or all."""
        return next(iter(self._read(select(actions).filter_by(id=id), None, most)), None)

    def _read(self, chosen: Select[Any], student: str | None, most: int | None) -> list[Entry]:
        caused = select(*effects.c[tuple(field.name for field in fields(Effect))])
        caused = caused.where(only(effects.c.student, student)).order_by(effects.c.id).limit(most)
        with self._database.reading() as db:
            return [
                Entry(**row._asdict(), effects=[Effect(*each) for each in db.execute(caused.filter_by(action=row.id))])
                for row in db.execute(chosen).all()
            ]

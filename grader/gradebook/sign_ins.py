"""Who is signed in to the service's pages. Each sign-in is known by the digest of its cookie."""

from datetime import datetime

from sqlalchemy import delete, insert, select

from grader.gradebook.database import Database
from grader.gradebook.schema import sign_ins

MOST_FOR_A_TOKEN = 50


class SignIns:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, digest: str, token: str, now: datetime, ends_at: datetime) -> None:
        """`token` is a digest too. Sign-ins that have run out are forgotten, and so are a token's oldest."""
        newest = select(sign_ins.c.digest).filter_by(token=token).order_by(sign_ins.c.ends_at.desc())
        with self._database.writing() as db:
            db.execute(insert(sign_ins).values(digest=digest, token=token, ends_at=ends_at))
            surplus = db.scalars(newest.offset(MOST_FOR_A_TOKEN)).all()
            db.execute(delete(sign_ins).where((sign_ins.c.ends_at <= now) | sign_ins.c.digest.in_(surplus)))

    def token(self, digest: str, now: datetime) -> str | None:
        query = select(sign_ins.c.token).filter_by(digest=digest).where(sign_ins.c.ends_at > now)
        with self._database.reading() as db:
            found: str | None = db.scalar(query)
        return found

    def end(self, digest: str) -> None:
        with self._database.writing() as db:
            db.execute(delete(sign_ins).filter_by(digest=digest))

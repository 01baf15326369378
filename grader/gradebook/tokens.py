"""The digests of the service's tokens, and the nonces from which a secret makes them."""

from collections.abc import Mapping

from sqlalchemy import delete, insert, select, update

from grader.gradebook.database import Database
from grader.gradebook.records import Holder
from grader.gradebook.schema import earlier_tokens, tokens


class TokenRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def nonces(self, only_staff: bool = False) -> dict[Holder, str | None]:
        """None for a token that was revoked."""
        query = select(tokens).filter_by(is_staff=True) if only_staff else select(tokens)
        with self._database.reading() as db:
            return {Holder(row.holder, row.is_staff): row.digest and row.nonce for row in db.execute(query)}

    def digests(self) -> dict[Holder, str | None]:
        with self._database.reading() as db:
            return {Holder(row.holder, row.is_staff): row.digest for row in db.execute(select(tokens))}

    def holder(self, digest: str) -> Holder | None:
        own, earlier = (
            select(each.c.holder, each.c.is_staff).filter_by(digest=digest) for each in (tokens, earlier_tokens)
        )
        with self._database.reading() as db:
            row = db.execute(own).first() or db.execute(earlier).first()
        return row and Holder(*row)

    def issuer(self, digest: str) -> str | None:
        with self._database.reading() as db:
            name: str | None = db.scalar(select(earlier_tokens.c.assignment).filter_by(digest=digest))
        return name

    def save(self, new: Mapping[Holder, tuple[str, str | None]], replace: bool) -> None:
        """Each holder's nonce and their token's digest. Unless `replace`, a holder who has one by now keeps it."""
        with self._database.writing() as db:
            known = {Holder(*row) for row in db.execute(select(tokens.c.holder, tokens.c.is_staff))}
            for holder, (nonce, digest) in new.items():
                if holder not in known:
                    db.execute(insert(tokens), _key(holder) | {"nonce": nonce, "digest": digest})
                elif replace:
                    db.execute(update(tokens).filter_by(**_key(holder)).values(nonce=nonce, digest=digest))
                    db.execute(delete(earlier_tokens).filter_by(**_key(holder)))

    def add_earlier(self, assignment: str, holders: Mapping[str, Holder]) -> None:
        """By digest. Somebody whose token is revoked here gets none back."""
        with self._database.writing() as db:
            known = set(db.scalars(select(earlier_tokens.c.digest)))
            live = {Holder(row.holder, row.is_staff) for row in db.execute(select(tokens)) if row.digest}
            new = {digest: holder for digest, holder in holders.items() if holder in live and digest not in known}
            if rows := [_key(holder) | {"digest": digest} for digest, holder in new.items()]:
                db.execute(insert(earlier_tokens).values(assignment=assignment), rows)

    def revoke(self, holder: Holder) -> bool:
        """Gives whether they had one."""
        with self._database.writing() as db:
            db.execute(delete(earlier_tokens).filter_by(**_key(holder)))
            return bool(db.execute(update(tokens).filter_by(**_key(holder)).values(digest=None)).rowcount)

    def revoke_all(self) -> None:
        with self._database.writing() as db:
            db.execute(update(tokens).values(digest=None))


def _key(holder: Holder) -> dict[str, object]:
    return {"holder": holder.name, "is_staff": holder.is_staff}

"""Recognises known students in another export, so that each keeps one permanent id."""

from collections import Counter
from collections.abc import Sequence

from grader.classroom.lms.roster import Directory, Student, folded, name_words
from grader.errors import UnusableInput
from grader.text import printable

_LIFELONG = ("sis", "canvas")  # A person has one of each. Emails, logins and participant numbers change.


class Conflict(Exception):
    """A row cannot safely be taken either for a known student or for a new one."""


def merge(known: Sequence[Student], roster: Sequence[Student]) -> list[Student]:
    """The roster's students in its order. Those already known keep their permanent id and gain aliases."""
    directory = Directory(known)
    matches = recognise(roster, directory)
    present = {match.id for match in matches if isinstance(match, Student)}
    merged = []
    conflicts = []
    for new, match in zip(roster, matches, strict=True):
        if isinstance(match, Conflict):
            conflicts.append(str(match))
        elif match:
            merged.append(_updated(match, new))
        elif twins := [old for old in directory.named(new.name) if old.id not in present and _may_be(old, new)]:
            conflicts.append(f"{described(new)} has the name of {described(twins[0])}, but no id or email in common")
        else:
            merged.append(new)
    if conflicts:
        raise UnusableInput(
            "This roster does not agree with the students already known, so nothing was changed:\n"
            + "".join(f"  {conflict}.\n" for conflict in conflicts[:10])
            + (f"  ... and {len(conflicts) - 10} more.\n" if len(conflicts) > 10 else "")
            + "Correct those rows, or add a column of permanent ids and name it with --id-column."
        )
    return merged


def recognise(people: Sequence[Student], directory: Directory) -> list[Student | Conflict | None]:
    """For each row of one file: the known student that it is, None for a stranger, or why that is unclear."""
    uses = Counter(tag for person in people for tag in person.tags())
    matches = [_match(person, directory, {tag for tag in person.tags() if uses[tag] == 1}) for person in people]
    rows = Counter(match.id for match in matches if isinstance(match, Student))
    return [
        Conflict(f"{described(person)} is one of {rows[match.id]} rows that fit {described(match)}")
        if isinstance(match, Student) and rows[match.id] > 1
        else match
        for person, match in zip(people, matches, strict=True)
    ]


def described(student: Student) -> str:
    return printable(f"{student.name} ({student.id})" if student.name else student.id)


def _match(new: Student, directory: Directory, tags: set[str]) -> Student | Conflict | None:
    by_tag = [old for tag in sorted(tags) if (old := directory.find(tag))]
    # An id from a plain roster has no kind, so only the name can confirm that it is the same number.
    untagged = [directory.with_id(tag.partition(":")[2]) for tag in sorted(tags)] + [directory.find(new.id)]
    by_value = [old for old in untagged if old and _is_same_name(old, new) and not _contradiction(old, new)]
    holder = directory.with_id(new.id)
    if holder and (_id_kinds(holder) & _id_kinds(new) or not (by_tag or by_value)):
        by_tag.insert(0, holder)
    fitting = list({old.id: old for old in by_tag or by_value}.values())
    if not fitting:
        return None
    old = fitting[0]
    if len(fitting) > 1:
        return Conflict(f"{described(new)} fits both {described(old)} and {described(fitting[1])}")
    if kind := _contradiction(old, new):
        return Conflict(f"{described(new)} fits {described(old)}, but their {kind} ids differ")
    is_certain = old is holder and _id_kinds(old) & _id_kinds(new)
    shared = {tag.partition(":")[0] for tag in tags & old.tags()}
    # A lone email proves little when two plain rosters give it different ids.
    is_tagged = shared - {"email"} or (shared and _id_kinds(old) != _id_kinds(new))
    if is_certain or is_tagged or not (old.name and new.name) or set(name_words(old.name)) & set(name_words(new.name)):
        return old
    return Conflict(f"{described(new)} has the id or email of {described(old)}, but another name")


def _id_kinds(student: Student) -> set[str]:
    """The kinds of identifier that the permanent id is known to be."""
    own = folded(student.id)
    kinds = {kind for kind, _, value in (tag.partition(":") for tag in student.tags()) if value == own}
    return kinds or {"id"}


def _is_same_name(old: Student, new: Student) -> bool:
    """A middle name, or no name at all, makes no difference."""
    first, second = set(name_words(old.name)), set(name_words(new.name))
    return first <= second or second <= first


def _contradiction(old: Student, new: Student) -> str | None:
    for kind in _LIFELONG:
        # A spreadsheet drops leading zeros.
        before, after = ({folded(value).lstrip("0") for value in each.known_as(kind)} for each in (old, new))
        if before and after and not before & after:
            return kind
    return None


def _may_be(old: Student, new: Student) -> bool:
    """Whether two namesakes have no kind of identifier in common that would tell them apart."""
    before, after = ({tag.partition(":")[0] for tag in each.tags()} | _id_kinds(each) for each in (old, new))
    return bool(new.name) and "id" not in _id_kinds(new) and not before & after


def _updated(old: Student, new: Student) -> Student:
    other_id = [f"id:{new.id}"] if folded(new.id) != folded(old.id) and _id_kinds(new) == {"id"} else []
    aliases = tuple(dict.fromkeys([*old.aliases, *new.aliases, *other_id]))
    return Student(id=old.id, name=new.name or old.name, email=new.email or old.email, aliases=aliases)

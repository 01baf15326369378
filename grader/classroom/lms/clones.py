"""Clones of students' repositories: whose each is, and which commit it holds."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from grader.classroom.lms.roster import Directory, Student
from grader.classroom.lms.tree import MB, Entry

_HASH = "[0-9a-f]{40}(?:[0-9a-f]{24})?"


def clone_owners(names: Sequence[str], directory: Directory, assignment: str, is_all: bool) -> dict[str, Student]:
    """The owners of folders named `<prefix>-<username>`. `is_all` says that no other work lies beside them.

    Every part may hold hyphens, so one name proves little: `hw1-ann-lee` also ends in `-lee`. The prefix is the
    one that the folders share, and only a whole username may follow it.
    """
    votes = Counter(prefix for name in names for prefix, _ in _readings(name, directory))
    shortest = [prefix for prefix in votes if not any(shorter in votes for shorter, _ in _splits(prefix))]
    ending = "-" + re.sub(r"[\W_]+", "-", assignment.lower())
    trusted = {prefix for prefix in shortest if f"-{prefix}".endswith(ending)}
    if shortest and not trusted:
        best = max(shortest, key=lambda prefix: votes[prefix])
        family = [name.lower() for name in names if name.lower().startswith(best.partition("-")[0] + "-")]
        is_shared = all(name.startswith(f"{best}-") for name in family)
        is_tied = [votes[prefix] for prefix in shortest].count(votes[best]) > 1
        if votes[best] > 1 or (is_all and is_shared and not is_tied and f"{ending}-" not in f"-{best}"):
            trusted = {prefix for prefix in shortest if prefix == best or votes[prefix] > 2}
    return {name: student for name in names for prefix, student in _readings(name, directory) if prefix in trusted}


def commit_of(git: Entry) -> str | None:
    """Read from the files in .git, since running git there would obey the repository's own configuration."""
    head = _text(git, "HEAD")
    if head.startswith("ref: "):
        ref = head.removeprefix("ref: ")
        packed = _text(git, ref) or _text(git, "packed-refs")
        match = re.search(rf"^({_HASH})(?: {re.escape(ref)})?\r?$", packed, re.MULTILINE)
        return match[1] if match else None
    return head if re.fullmatch(_HASH, head) else None


def _splits(name: str) -> Iterator[tuple[str, str]]:
    return ((name[: hyphen.start()], name[hyphen.end() :]) for hyphen in re.finditer("-", name))


def _readings(name: str, directory: Directory) -> Iterator[tuple[str, Student]]:
    if re.search(r"-group-\d+$", name):  # A team's repository.
        return
    for prefix, tail in _splits(name.lower()):
        student = directory.with_alias("git", tail) or directory.with_id(tail)
        # Somebody whose git username is known has no repository under their other aliases.
        if student is None and (other := directory.find(tail)) and not other.known_as("git"):
            student = other
        if student:
            yield prefix, student


def _text(entry: Entry, path: str) -> str:
    for part in path.split("/"):
        found = [each for each in entry.children() if each.name == part] if entry.kind == "folder" else []
        if not found:
            return ""
        entry = found[0]
    return entry.read(MB).decode(errors="replace").strip() if entry.kind == "file" else ""

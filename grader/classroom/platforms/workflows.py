"""The CI files of a handout."""

import json
from importlib.metadata import distribution
from pathlib import Path
from typing import TYPE_CHECKING

from grader import __version__
from grader.classroom.platforms.settings import GIT_URL
from grader.classroom.platforms.wheel import WHEEL_NAME, build_wheel

if TYPE_CHECKING:
    from grader.classroom.assignment import Assignment

_TEMPLATES = Path(__file__).with_name("templates")
# Classroom 50 keeps the name autograde.yaml for its own workflow.
_WORKFLOWS = {"github": ".github/workflows/gdgrade.yml", "gitlab": ".gitlab-ci.yml"}
_BUNDLED_WHEEL = f".ci/{WHEEL_NAME}"


def handout_files(assignment: "Assignment") -> dict[str, bytes]:
    """By path from a handout's root. They are the same for every student."""
    settings = assignment.settings.ci
    if not settings.workflows:
        return {}
    url = _pinned_url(settings.source)
    files = {} if url else {_BUNDLED_WHEEL: build_wheel()}
    for platform in settings.workflows:
        text = template(f"{platform}.yml").replace("@SOURCE@", url or f"./{_BUNDLED_WHEEL}")
        files[_WORKFLOWS[platform]] = text.encode()
    return files


def template(name: str) -> str:
    text = (_TEMPLATES / name).read_text(encoding="utf-8")
    return text.replace("@VERSION@", __version__).replace("@WHEEL@", WHEEL_NAME)


def _pinned_url(source: str) -> str | None:
    """What pip is to install, or None for the bundled wheel."""
    origin = json.loads(distribution("gdgrade").read_text("direct_url.json") or "{}")
    commit = origin.get("vcs_info", {}).get("commit_id")
    if source == "auto" and commit and origin["url"].startswith("https:") and "subdirectory" not in origin:
        source = origin["url"]
    url = GIT_URL.fullmatch(source)
    return f"git+{url['repository']}@{url['revision'] or commit or 'v' + __version__}" if url else None

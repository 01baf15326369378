"""The [ci] table of assignment.toml."""

import re
from typing import Literal

from pydantic import BaseModel, ConfigDict, field_validator

Platform = Literal["github", "gitlab"]

# Every student reads this URL, and a shell runs it: it has no room for a user, a password, a query or a quote.
GIT_URL = re.compile(
    r"(?:git\+)?(?P<repository>(?:https://[\w.-]+(?::\d+)?|file://)/[\w./~%+-]+)(?:@(?P<revision>[\w./+-]+))?", re.ASCII
)

DEFAULT_TEXT = """\
[ci]
# Handouts get a CI file for each of these, which checks the answers on every push. [] gives none.
workflows = ["github", "gitlab"]
# Where CI gets this version of gdgrade:
#   "wheel"    a copy inside each handout
#   a git URL  one that needs no login, such as "https://git.example.edu/course/gdgrade.git@COMMIT"
#   "auto"     the https git URL that your own gdgrade was installed from, or else "wheel"
source = "auto"
"""


class CiSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    workflows: tuple[Platform, ...] = ("github", "gitlab")
    source: str = "auto"

    @field_validator("workflows", mode="before")
    @classmethod
    def _as_typed(cls, names: object) -> object:
        listed = [names] if isinstance(names, str) else names
        return tuple(str(name).strip().lower() for name in listed) if isinstance(listed, list) else listed

    @field_validator("source")
    @classmethod
    def _known_source(cls, source: str) -> str:
        source = source.strip()
        if source.lower() in ("auto", "wheel"):
            return source.lower()
        if not GIT_URL.fullmatch(source):
            raise ValueError(
                'give "auto", "wheel" or a git URL such as "https://git.example.edu/course/gdgrade.git@COMMIT". '
                "Every student can read it, so it must hold no user name, password or token"
            )
        return source

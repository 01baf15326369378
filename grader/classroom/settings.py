"""What assignment.toml may say, and messages that name the key and the fix when it says something else."""

import tomllib
from datetime import date, datetime, time
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from grader.curriculum.packages import checked
from grader.errors import UnusableInput
from grader.platforms.ci import CiSettings
from grader.text import decode

FORMAT = 1
MAX_BYTES = 2**20


def _moment(value: object) -> object:
    """A date alone means the end of that day."""
    if isinstance(value, str):
        text = value.strip()
        try:
            value = datetime.fromisoformat(text) if ":" in text else date.fromisoformat(text)
        except ValueError:
            value = None
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime.combine(value, time.max)
    raise ValueError("write the year first, as in 2027-03-01 17:00:00, or 2027-03-01 for the end of that day")


Moment = Annotated[datetime, BeforeValidator(_moment)]
Marks = Annotated[float, Field(ge=0.01, le=10_000, strict=True)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class LimitSettings(_Table):
    """Each limit that is left out is the sandbox's own default."""

    cpu_seconds: float | None = Field(default=None, gt=0, le=600, strict=True)
    wall_seconds: float | None = Field(default=None, gt=0, le=600, strict=True)
    memory_mb: int | None = Field(default=None, ge=64, le=65_536, strict=True)


class Settings(_Table):
    format: int = FORMAT
    title: str = Field(min_length=1, max_length=200)
    counts: Annotated[Literal["latest", "best"], BeforeValidator(lambda word: str(word).strip().lower())] = "latest"
    one_slip_costs_once: bool = Field(default=False, strict=True)  # New assignments' files switch it on.
    time_zone: str | None = None
    deadline: Moment | None = None
    late_penalty: float = Field(default=100, ge=0, le=100, strict=True)
    late_days: int | None = Field(default=None, ge=0, le=365, strict=True)
    max_attempts: int | None = Field(default=None, ge=1, strict=True)
    server: str | None = None
    database: str | None = Field(default=None, repr=False)
    packages: tuple[Annotated[str, AfterValidator(checked)], ...] = ()
    exercises: dict[str, Marks] = Field(min_length=1)
    extra_credit: dict[str, Marks] = {}
    extensions: dict[str, Moment] = {}
    limits: LimitSettings = LimitSettings()
    ci: CiSettings = CiSettings()

    @property
    def zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.time_zone) if self.time_zone else None

    def in_zone(self, moment: datetime) -> datetime:
        """The moment with the assignment's time zone, unless it has an offset of its own."""
        if moment.tzinfo:
            return moment
        if self.time_zone is None:
            raise ValueError('it has no time zone. In assignment.toml, set one such as time_zone = "Europe/London"')
        return moment.replace(tzinfo=self.zone)

    @field_validator("packages", mode="before")
    @classmethod
    def _listed(cls, packages: object) -> object:
        return [packages] if isinstance(packages, str) else packages

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (LookupError, ValueError, OSError):
            near = get_close_matches(name.title(), available_timezones(), n=1) or ["America/New_York"]
            raise ValueError(f'there is no such zone. Write its full name, such as "{near[0]}"') from None

    @field_validator("late_penalty")
    @classmethod
    def _not_a_fraction(cls, percent: float) -> float:
        if 0 < percent < 1:
            raise ValueError(f"it is a percentage, from 1 to 100 or else 0. For {percent:.0%} write {percent * 100:g}")
        return percent

    @field_validator("server")
    @classmethod
    def _web_address(cls, url: str) -> str:
        if not url.startswith(("https://", "http://")) or "@" in url or not url.isprintable() or " " in url:
            raise ValueError('give an address such as "https://grader.example.edu", with no user name or password')
        return url.rstrip("/")

    @field_validator("database")
    @classmethod
    def _postgres(cls, url: str) -> str:
        if not url.startswith("postgres"):
            raise ValueError('give a URL such as "postgresql://user@host/hw1", or leave it out for SQLite')
        return url

    @model_validator(mode="after")
    def _times_are_definite(self) -> Self:
        if self.extensions and self.deadline is None:
            raise ValueError("extensions: there is no deadline to extend. Set `deadline`, or remove them")
        named = {"deadline": self.deadline} | {f"extensions.{who}": when for who, when in self.extensions.items()}
        for key, moment in named.items():
            try:
                if moment:
                    self.in_zone(moment)
            except ValueError as error:
                raise ValueError(f"{key}: {error}") from None
        return self


def read_settings(path: Path) -> Settings:
    if path.stat().st_size > MAX_BYTES:
        raise UnusableInput(f"{path} is larger than 1 MB, which no settings need.")
    text = decode(path.read_bytes())
    try:
        found = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UnusableInput(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, each key appears once, "
            "and a time is written 2027-03-01 17:00:00."
        ) from error
    if isinstance(found.get("format"), int) and found["format"] > FORMAT:
        raise UnusableInput(f"{path} has format {found['format']}, from a later gdgrade. Install that one.")
    for table in ("exercises", "extra_credit", "extensions", "limits", "ci"):
        # A key added at the end of the file lands in the last table, which surprises everyone once.
        if isinstance(found.get(table), dict) and (astray := found[table].keys() & Settings.model_fields.keys()):
            raise UnusableInput(f"{path}: {min(astray)} is under [{table}]. Move it above the first [table].")
    try:
        return Settings.model_validate({"title": path.resolve().parent.name} | found)
    except ValidationError as error:
        raise UnusableInput("\n".join(f"{path}: {_explained(each)}." for each in error.errors())) from error


def _explained(error: ErrorDetails) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        table: Any = Settings.model_fields[str(error["loc"][0])].annotation if error["loc"][1:] else Settings
        known = get_close_matches(str(error["loc"][-1]).lower(), table.model_fields, n=1) or table.model_fields
        return f"{key}: there is no such setting. Use {' or '.join(known)}"
    if key == "exercises":
        return f"{key}: add an [exercises] table with lines like exercise1 = 10"
    fix = error["msg"].removeprefix("Value error, ").replace("Input should be", "it should be")
    if error["type"] in ("float_type", "int_type"):
        fix += ", with no quotes or units"
    return f"{key}: {fix}" if key else fix

"""What the user said about a run, by flag, by keyword or in `diagnose.toml`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from diagnose.datatypes.roles import NO_COLUMN, ROLES
from diagnose.support.validation import Kind, Section

Language = Literal["en", "zh"]
EngineName = Literal["local", "spark"]
FailOn = Literal["fail", "warn", "never"]
Domain = Literal["risk", "ranking", "ads", ""]  # empty where the run does not show it
DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True)
class Setting:
    """Describes one option once, for the command, `check` and `diagnose.toml`."""

    section: str  # of `diagnose.toml`
    kind: Kind
    help: str
    metavar: str
    example: object  # `--init` shows it, commented out


def _setting(section: str, kind: Kind, help: str, metavar: str, example: object) -> Any:
    return field(default=None, metadata={"setting": Setting(section, kind, help, metavar, example)})


@dataclass(frozen=True)
class Task:
    """One label with its score, as columns of the validation rows. None means "work it out"."""

    name: str = ""
    label: str | None = None
    score: str | None = None
    given: str | None = None
    baseline_score: str | None = None


@dataclass(frozen=True)
class Options:
    """Each field but `columns`, `tasks` and `about` is named as its flag. None means "work it out"."""

    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by role
    tasks: tuple[Task, ...] = ()
    split: str | None = _setting(
        "columns", "text", "Says which sample a row is in, such as train, test or oot.", "COLUMN", "split"
    )
    positive: str | None = _setting(
        "columns", "value", "The label of the positive class, or '>=N' to cut grades.", "VALUE", "1"
    )
    negative: str | None = _setting(
        "columns", "value", "The label of the negative class. Other values are then left out.", "VALUE", "0"
    )
    lower_is_positive: bool | None = _setting(
        "columns", "switch", "A lower score means positive, as with credit points.", "", True
    )
    date_order: DateOrder | None = _setting(
        "columns", ("dmy", "mdy", "ymd"), "The order in dates such as 03/09/2026.", "", "dmy"
    )
    threshold: float | None = _setting("measure", "number", "The cut-off, for pass and bad rates.", "X", 0.5)
    k: int | None = _setting("measure", "count", "The length of the list for NDCG; 3 by default.", "N", 10)
    no_features: bool | None = _setting("measure", "switch", "Do not examine the other columns.", "", True)
    period: Literal["hour", "day", "week", "month"] | None = _setting(
        "measure", ("hour", "day", "week", "month"), "The period of the timeline.", "", "month"
    )
    baseline_score: tuple[str, ...] | None = _setting(
        "baseline",
        "texts",
        "The baseline's score in the same table, one for each task.",
        "COLUMN",
        "old_score",
    )
    baseline_direction: Literal["higher", "lower"] | None = _setting(
        "baseline", ("higher", "lower"), "Which of the baseline's scores mean positive.", "", "lower"
    )
    baseline_threshold: float | None = _setting(
        "baseline", "number", "The baseline's cut-off, where it has its own.", "X", 600
    )
    domain: Domain | None = _setting(
        "report", ("risk", "ranking", "ads"), "The report's words and sections.", "", "risk"
    )
    about: tuple[tuple[str, str], ...] = ()  # free text for the sign-off, by its heading
    set: Mapping[str, str | float] = field(default_factory=dict)  # config facts

    @classmethod
    def of(cls, **keywords: Any) -> "Options":
        """Check keywords that are named as the flags are."""
        return cls.read(Section.of_keywords(keywords))

    @classmethod
    def read(cls, given: Section) -> "Options":
        given.allow([*SETTINGS, "set"])
        values = {name: given.value(name, SETTINGS[name].kind) for name in given if name != "set"}
        named = {role: values.pop(role) for role in ROLES if role in values}
        columns = {
            role: (names,) if isinstance(names, str) else names for role, names in named.items() if names
        }
        return cls(columns, **values, set=given.get("set", dict, {}))

    def column(self, role: str) -> str | None:
        """Give the first value that was stated for a role, which may be `none`."""
        return next(iter(self.columns.get(role, ())), None)

    def named(self, role: str) -> tuple[str, ...]:
        """Give the stated values of a role that are names of columns."""
        return tuple(name for name in self.columns.get(role, ()) if name not in ROLES[role].choices)

    def with_columns(self, **columns: str | None) -> "Options":
        return replace(
            self, columns={**self.columns, **{r: (c,) for r, c in columns.items() if c is not None}}
        )

    def turns_off(self, role: str) -> bool:
        return self.column(role) == NO_COLUMN

    def over(self, base: "Options") -> "Options":
        """Lay whatever was stated here over `base`."""
        stated: dict[str, Any] = {
            name: value for name, value in vars(self).items() if value not in (None, ())
        }
        merged: dict[str, Any] = {
            name: {**getattr(base, name), **stated[name]} for name in ("columns", "set")
        }
        return replace(base, **stated | merged)

    def stated(self) -> dict[str, Any]:
        """Give each option that has a value, by its keyword."""
        values = {name: self.columns.get(name) if name in ROLES else getattr(self, name) for name in SETTINGS}
        return {name: value for name, value in values.items() if value is not None}

    def flags(self) -> list[str]:
        """Write the same options as command-line arguments."""
        words: list[str] = []
        facts = tuple(f"{fact}={value}" for fact, value in self.set.items())
        for name, value in (self.stated() | {"set": facts}).items():
            if isinstance(value, bool):
                words += [flag_of(name)] * value
            else:
                values = value if isinstance(value, tuple) else [value]
                words += [word for one in values for word in (flag_of(name), str(one))]
        return words


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


SETTINGS: Mapping[str, Setting] = {
    name: Setting(
        role.section,
        "texts" if role.several else "text",
        role.help,
        "COLUMN",
        role.plain or next(iter(role.choices), name),
    )
    for name, role in ROLES.items()
    if role.help
} | {option.name: option.metadata["setting"] for option in fields(Options) if option.metadata}

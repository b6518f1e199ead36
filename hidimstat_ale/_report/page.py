"""What a report is made of, and how it becomes HTML. Either report is a list of sections."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from hidimstat_ale import _text
from hidimstat_ale._findings import HEADLINES, Finding
from hidimstat_ale._results.explanation_data import ExplanationData

LEADING = 12  # rows of a ranking, and cards, that are not folded
MOST_CARDS = 100


class Link(NamedTuple):
    """A name, and the id of its card if it has one."""

    text: str
    anchor: str | None = None


class Bar(NamedTuple):
    """A size, beside the largest of its kind."""

    share: float


Cell = str | Link | Bar


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str
    style: str = "plain"  # or "aside", or for a verdict "met" or "unmet"


@dataclass(frozen=True)
class Facts:
    """Values with their labels, side by side."""

    values: Mapping[str, str]


@dataclass(frozen=True)
class Table:
    """Cells in columns. The first column names the row, and the others hold numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    is_text: bool = False  # the other columns hold words instead

    @classmethod
    def of(cls, records: Sequence[Mapping[str, Cell]], caption: str = "") -> "Table":
        """Make a table of rows by column name. A column that would be empty is left out."""
        names = dict.fromkeys(name for record in records for name in record)
        header = [name for name in names if any(record.get(name) for record in records)]
        return cls(header, [[each.get(name, "") for name in header] for each in records], caption)


@dataclass(frozen=True)
class Findings:
    """Sentences, each with the card that shows it."""

    items: Sequence[tuple[Finding, Link | None]]


@dataclass(frozen=True)
class Figure:
    """A drawing, as inline SVG."""

    svg: str
    description: str  # for a reader who cannot see it


@dataclass(frozen=True, kw_only=True)
class Card:
    """A feature or a pair."""

    link: Link
    size: str = ""  # beside its name
    figures: Sequence[Figure]
    below: Sequence["Block"] = ()


@dataclass(frozen=True)
class Cards:
    """Cards in a grid."""

    cards: Sequence[Card]


@dataclass(frozen=True)
class Section:
    """A heading and what is under it."""

    title: str
    blocks: Sequence["Block"]
    # "wide"; "row", for a "main" and a "side" section; "columns", in which tables flow; "fold",
    # which is open on paper; or "screen", a fold that is not printed.
    layout: str = "wide"


Block = Text | Facts | Table | Findings | Figure | Cards | Section


def render(title: str, notes: str | None, blocks: Iterable[Block], *, as_page: bool) -> str:
    """Give a full page, or a part of a notebook's."""
    return _template().render(title=title, notes=notes, blocks=blocks, as_page=as_page)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["type"] = lambda value: type(value).__name__
    return environment.get_template("report.html")


def id_prefix(reviews: Iterable[ExplanationData]) -> str:
    """Keep apart the ids of different reports in one notebook, with nothing random."""
    digest = hashlib.sha256()
    for review in reviews:
        digest.update(ascii((review.model, review.settings, review.context.words)).encode())
        for curve in review.curves:
            digest.update(curve.values.tobytes())
    return f"ale-{digest.hexdigest()[:8]}"


# What is too long is folded


def headlines(items: Sequence[tuple[Finding, Link | None]]) -> list[Block]:
    """List the first findings, and fold the rest."""
    n_shown = min(HEADLINES, sum(finding.kind != "unused" for finding, _ in items))
    first = Findings(items[:n_shown]) if n_shown else Text("No effect stands out.")
    return [first, *_fold(len(items) - n_shown, "finding", Findings(items[n_shown:]))]


def folded_rows(table: Table, noun: str) -> list[Block]:
    n_shown = LEADING + (len(table.rows) == LEADING + 1)  # one row is as short as its fold
    first, rest = table.rows[:n_shown], table.rows[n_shown:]
    return [replace(table, rows=first), *_fold(len(rest), noun, Table(table.header, rest))]


def folded_cards(cards: Sequence[Card]) -> list[Block]:
    first, rest = cards[:LEADING], cards[LEADING:]
    return [Cards(first), *_fold(len(rest), "feature", Cards(rest))] if cards else []


def _fold(count: int, noun: str, block: Block) -> list[Section]:
    return [Section(_text.counted(count, f"more {noun}"), [block], "fold")] if count else []

"""What both reports are made of, and how it becomes HTML."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from scipy.special import expit

from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._results.methods import WIDE_FOR_TREES
from hidimstat_ale._types import Array

MOST_CARDS = 100
LEADING = 12  # features on the first screen, and cards that are not folded


class Link(NamedTuple):
    """A name, and the id of its card if it has one."""

    text: str
    anchor: str | None = None


class LinkedFinding(NamedTuple):
    """A finding as a report lists it, with the cards that show it."""

    kind: str
    message: str
    links: Sequence[Link] = ()


class Table(NamedTuple):
    """Text in columns. The first column names the row, and the others hold numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Link]]
    caption: str = ""
    is_text: bool = False  # the other columns hold words instead


class Panel(NamedTuple):
    """A figure on a card."""

    caption: str
    svg: str | None  # None if there is nothing to draw, and the caption says why


class Bar(NamedTuple):
    """A number, with its size beside the largest of its kind."""

    label: str
    value: float
    share: float


@dataclass(frozen=True, kw_only=True)
class Card:
    """A feature or a pair: how large its effect is, a sentence, figures and their numbers."""

    anchor: str
    title: str
    bars: Sequence[Bar]
    sentence: str
    panels: Sequence[Panel]
    mark: str = ""  # a few words beside the title, if the card must not be taken at face value
    key: Sequence[tuple[str, str]] = ()  # each region's letter and rule
    folded: Panel | None = None  # of regions that differ little; the key then goes with it
    tables: Sequence[Table] = ()


def render(template: str, content: dict[str, Any], *, as_page: bool) -> str:
    """Fill a template, as a full page or as a part of a notebook's."""
    outer = "page.html" if as_page else template
    return _environment().get_template(outer).render(content, body=template)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": wording.number,
        "count": wording.count,
        "percent": wording.percent,
        "counted": wording.counted,
        "two_decimals": wording.two_decimals,
        "kind_title": lambda kind: "subgroups" if kind == "regions" else kind,
    }
    environment.globals.update(LEADING=LEADING, WIDE_FOR_TREES=WIDE_FOR_TREES)
    return environment


def id_prefix(reviews: Iterable[ExplanationData]) -> str:
    """Keep apart the ids of different reports in one notebook, with nothing random."""
    digest = hashlib.sha256()
    for review in reviews:
        digest.update(ascii((review.model, review.settings, review.context.words)).encode())
        for curve in review.curves:
            digest.update(curve.values.tobytes())
    return f"ale-{digest.hexdigest()[:8]}"


# What both reports say of a review


def model_name(review: ExplanationData) -> str:
    return review.context.words.model or review.model


class Mean(NamedTuple):
    """A mean of the response, on its own scale."""

    name: str
    values: Array  # (outputs,)


def mean_prediction(review: ExplanationData, of: Curve | None = None) -> Mean:
    """Give the mean over all rows, or over those ``of`` a group's curve."""
    mean = (of or review.curves[0]).mean_prediction
    if review.context.link == "log":
        return Mean("Typical prediction, not the mean", np.exp(mean))
    if review.context.link == "logit":
        return Mean("Typical probability, not the mean", expit(mean))
    return Mean("Mean", mean)


def plain_mean(review: ExplanationData) -> Array | None:
    """Give the mean response, (outputs,). With a link, only observed means have kept it."""
    if review.context.link is None:
        return review.curves[0].mean_prediction
    overall = review.observed_overall  # of a classifier's probability, whatever its response is
    if overall is None or review.context.scale not in ("prediction", "probability"):
        return None
    means: Array = overall.predicted[0]
    return means


def typical_note(review: ExplanationData) -> str:
    """Say what ``mean_prediction`` gives with a link."""
    scale = "in log odds" if review.context.link == "logit" else "on the log scale"
    return (
        f" Typical values are averaged {scale}, so neither they nor their ratios are those of "
        "the means. Pass observed=True for the means."
    )


def settings(review: ExplanationData) -> dict[str, str]:
    described = review.settings.describe() | {"engine": review.engine}
    return {"subgroups" if name == "regions" else name: text for name, text in described.items()}

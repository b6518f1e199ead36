"""Groups and regions as a reader should see them: named, and on one level."""

import re
import textwrap
from dataclasses import replace

import numpy as np

from hidimstat_ale._results.effects import Curve, point_weights
from hidimstat_ale._results.metadata import Condition, DisplayNames, Rule
from hidimstat_ale._text import level_names
from hidimstat_ale._types import Array

_ALWAYS_DRAWN = 16  # levels, even on a report's card
_PARTING_LEVELS = 10  # among more, which leaves room for those of the other sentences


def rule_text(rule: Rule, words: DisplayNames) -> str:
    """Write a region's rule. With no words of the user's, it is the key in ``Curve.regions``."""
    return _joined([_in_own_words(condition, words) for condition in rule], words)


def _in_own_words(condition: Condition, words: DisplayNames) -> Condition:
    """Put the user's words for the levels that a condition names. A threshold stays."""
    given = words.levels.get(condition.feature)
    parts = re.fullmatch(r"(!?= |(?:not )?in \{)(.*?)(\}?(?: or missing)?)", condition.relation)
    if not given or parts is None:
        return condition
    by_name = dict(zip(level_names(list(given)), given.values(), strict=True))
    names = "|".join(map(re.escape, sorted(by_name, key=len, reverse=True)))
    pattern = rf"(?:^|(?<=, ))(?:{names})(?=, |$)" if condition.n_levels else rf"^(?:{names})$"
    levels = re.sub(pattern, lambda name: by_name[name[0]], parts[2])
    return condition._replace(relation=parts[1] + levels + parts[3])


def _joined(rule: list[Condition], words: DisplayNames) -> str:
    clauses = []
    for condition in rule:
        clause = f"{words.feature(condition.feature)} {condition.relation}"
        is_ambiguous = len(rule) > 1 and condition.relation.endswith(" or missing")
        clauses.append(f"({clause})" if is_ambiguous else clause)
    return " and ".join(clauses)


def short_rule(rule: Rule, words: DisplayNames, longest: int = 40) -> str:
    """Write a rule, with a set of levels cut short if it has over ``longest`` letters."""
    conditions = []
    for original in rule:
        condition = _in_own_words(original, words)
        opening, _, rest = condition.relation.partition("{")
        levels, _, closing = rest.rpartition("}")
        if condition.n_levels and len(levels) > longest:
            whole_names = levels[:longest].rpartition(", ")[0]
            cut_name = textwrap.shorten(levels, longest, placeholder=" …")
            first = f"{whole_names}, …" if whole_names else cut_name
            relation = f"{opening}{{{first}}} ({condition.n_levels} levels){closing}"
            condition = condition._replace(relation=relation)
        conditions.append(condition)
    return _joined(conditions, words)


def aligned(part: Curve, overall: Curve) -> Curve:
    """Shift a group's or region's curve to agree with the overall curve on its own rows.

    Each is centred on its own rows, so a gap between two of them says nothing about the model.
    Once aligned, those of an additive feature coincide. With a reference they already do.
    """
    if overall.details.reference is not None:
        return part
    gaps = overall.values - part.values
    if part.kind == "continuous":
        gaps = (gaps[:-1] + gaps[1:]) / 2
    if part.counts.any():
        return shifted(part, np.average(gaps, axis=0, weights=part.counts))
    return shifted(part, gaps.mean(axis=0))


def region_gap(curve: Curve) -> float:
    """Give the root mean square gap between the regions' curves and the overall one; 0 if none."""
    squares = weight = 0.0
    for region in (curve.regions or {}).values():
        weights = point_weights(region.counts, len(curve.grid))
        if weights.any():
            gaps = region.values - curve.values
            gaps -= np.average(gaps, axis=0, weights=weights)
            squares += weights @ np.mean(gaps**2, axis=1)
            weight += weights.sum()
    return float(np.sqrt(squares / weight)) if weight else 0.0


def parting_levels(curve: Curve) -> Array:
    """List the levels that a sentence on regions may name. A figure of regions draws them all."""
    if not curve.regions:
        return np.empty(0, dtype=int)
    squares = np.zeros(len(curve.grid))
    for region in curve.regions.values():
        if region.counts.any():
            gaps = region.values - curve.values
            gaps -= np.average(gaps, axis=0, weights=region.counts)
            squares += region.counts * np.mean(gaps**2, axis=1)
    most = len(squares) if len(squares) <= _ALWAYS_DRAWN else _PARTING_LEVELS
    shares = np.round(squares / (squares.max() or 1), 6)  # rounding must not choose
    return np.argsort(-shares, kind="stable")[:most]


def shifted(curve: Curve, shift: Array) -> Curve:
    """Add ``shift``, (outputs,), to a curve and its band. Its groups and regions stay."""

    def moved(values: Array | None) -> Array | None:
        return None if values is None else values + shift

    return replace(
        curve,
        values=curve.values + shift,
        lower=moved(curve.lower),
        upper=moved(curve.upper),
        pdp=moved(curve.pdp),
        missing_effect=moved(curve.missing_effect),
        details=replace(curve.details, missing_bounds=moved(curve.details.missing_bounds)),
    )

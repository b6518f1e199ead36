"""The rule of a region, in words."""

from hidimstat_ale._results.metadata import Condition, DisplayNames, Rule


def rule_text(rule: Rule, words: DisplayNames, longest: int | None = None) -> str:
    """Write a rule. With no words of the user's, it is the key in ``Curve.regions``."""
    clauses = []
    for condition in rule:
        parts = [words.column(condition.feature), condition.relation]
        if condition.levels:
            parts.append(_levels_text(condition, words, longest))
        clause = " ".join(parts)
        if condition.or_missing:
            clause = f"{clause} or missing" if len(rule) == 1 else f"({clause} or missing)"
        clauses.append(clause)
    return " and ".join(clauses)


def short_rule(rule: Rule, words: DisplayNames, longest: int = 40) -> str:
    """Write a rule, with a set of levels cut short if it has over ``longest`` letters."""
    return rule_text(rule, words, longest)


def _levels_text(condition: Condition, words: DisplayNames, longest: int | None) -> str:
    own = words.levels.get(condition.feature, {})
    names = [own.get(level, name) for level, name in condition.levels]
    if len(names) == 1:
        return names[0]
    n_shown = len(names)
    while longest and n_shown > 1 and len(", ".join(names[:n_shown])) > longest:
        n_shown -= 1
    listed = ", ".join(names[:n_shown])
    return f"{{{listed}}}" if n_shown == len(names) else f"{{{listed}, …}} ({len(names)} levels)"

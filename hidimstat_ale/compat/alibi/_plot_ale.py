"""alibi's plotting function: choose what to draw."""

from collections.abc import Mapping
from typing import Any

from hidimstat_ale._data.features import suggest
from hidimstat_ale._data.options import check_choice, check_integer, is_integer, is_sequence
from hidimstat_ale._types import Array
from hidimstat_ale.compat.alibi._explanation import Explanation


def plot_ale(
    exp: Explanation,
    features: Any = "all",
    targets: Any = "all",
    n_cols: int = 3,
    sharey: str | None = "all",
    constant: bool = False,
    ax: Any = None,
    line_kw: Mapping[str, Any] | None = None,
    fig_kw: Mapping[str, Any] | None = None,
) -> Array:
    """Draw a panel for each feature, with a line for each target.

    Parameters
    ----------
    exp : Explanation
        The result of :meth:`ALE.explain`.
    features, targets : "all" or list
        Names, or positions within ``exp``.
    n_cols : int, default=3
        The most panels in a row.
    sharey : {"all", "row", None}, default="all"
        Which panels share their y axis.
    constant : bool, default=False
        Add ``exp.constant_value`` to the effects.
    ax : Axes or array of Axes, optional
        One Axes is divided into the grid; an array is drawn on.
    line_kw : dict, optional
        Passed to :meth:`matplotlib.axes.Axes.plot`. Its ``label`` replaces the legend's text.
    fig_kw : dict, optional
        Passed to :meth:`matplotlib.figure.Figure.set`.

    Returns
    -------
    ndarray of matplotlib.axes.Axes
        Two-dimensional, with None in unused places.
    """
    from hidimstat_ale._plot.alibi_plot import AlibiCurve, plot_alibi

    check_integer("n_cols", n_cols, 1)
    check_choice("sharey", sharey, ("all", "row", None))
    outputs = _choose("target", targets, exp.target_names)
    shift = exp.constant_value if constant else 0.0
    curves = [
        AlibiCurve(
            str(exp.feature_names[at]),
            exp.feature_values[at],
            exp.ale_values[at][:, outputs] + shift,
            exp.feature_deciles[at][1:],
        )
        for at in _choose("feature", features, exp.feature_names)
    ]
    style = dict(line_kw or {})
    given = style.pop("label", None)
    labels = exp.target_names[outputs] if given is None else given
    if not is_sequence(labels):
        labels = [labels] * len(outputs)
    if len(labels) != len(outputs):
        raise ValueError(f"line_kw['label'] has {len(labels)} labels for {len(outputs)} targets.")
    return plot_alibi(curves, list(map(str, labels)), ax, n_cols, sharey, style, fig_kw or {})


def _choose(what: str, keys: Any, names: Array) -> list[int]:
    known = [str(name) for name in names]
    if isinstance(keys, str) and keys == "all":
        return list(range(len(known)))
    positions = []
    for key in keys if is_sequence(keys) else [keys]:
        if is_integer(key) and -len(known) <= key < len(known):
            positions.append(int(key))
        elif isinstance(key, str) and key in known:
            positions.append(known.index(key))
        else:
            raise ValueError(f"Unknown {what} {key!r}. {suggest(str(key), known)}")
    if not positions:
        raise ValueError(f"{what}s is empty: list some, or pass 'all'.")
    return positions

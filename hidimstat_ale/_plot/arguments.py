"""Refuse what cannot be drawn before the model is asked, and say what to write instead."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from inspect import signature
from numbers import Integral, Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.lines import Line2D

_ON_THE_AXES = ("title", "xlabel", "ylabel", "xlim", "ylim", "xscale", "yscale")
_INSTEAD = {
    **{name: f"Call set_{name}() on the Axes that is returned." for name in _ON_THE_AXES},
    **dict.fromkeys(["bins", "n_bins", "grid_size"], "Write grid_resolution=."),
    "response_method": "Write method=.",
    "custom_values": "Write grid_points=.",
    "categorical_features": "Write feature_type='categorical'.",
    "kind": "Write pdp='ice' for the lines of single rows.",
    "verbose": "Write progress=.",
    "dpi": "Pass it to savefig().",
}


def check_place(ax: Any, figsize: Any = None) -> None:
    if not isinstance(ax, Axes | None):
        raise TypeError(f"ax must be one matplotlib Axes, got {type(ax).__name__}.")
    check_figsize(ax, figsize)


def check_figsize(ax: Any, figsize: Any) -> None:
    if figsize is None:
        return
    if ax is not None:
        raise ValueError("Pass ax or figsize, not both: the figure of ax has its size already.")
    sides = list(figsize) if np.iterable(figsize) else []
    if len(sides) != 2 or not all(isinstance(side, Real) and float(side) > 0 for side in sides):
        raise ValueError(f"figsize must be (width, height) in inches, got {figsize!r}.")


def check_folds(folds: Any, *, has_folds: bool) -> None:
    if folds not in (True, False):
        raise ValueError(f"folds must be True or False, got {folds!r:.60}.")
    if folds and not has_folds:
        raise ValueError("folds=True needs a curve from ALE.from_folds.")


def check_line_style(names: Iterable[str], options: Iterable[str] = ()) -> None:
    """Check the arguments for seaborn.lineplot. ``options`` are those that a typo may mean."""
    if unknown := [name for name in names if not hasattr(Line2D, f"set_{name}")]:
        import seaborn  # slow, and seldom needed

        _refuse_others(unknown, seaborn.lineplot, options)


def check_limits(pdp_lim: Any) -> None:
    if pdp_lim is None:
        return
    if not isinstance(pdp_lim, Mapping) or list(pdp_lim) != [1] or np.shape(pdp_lim[1]) != (2,):
        raise ValueError(
            f"pdp_lim must be {{1: (low, high)}}, got {pdp_lim!r:.60}. A surface is the "
            "interaction alone, so limits of predictions do not fit it: give mesh_kw vmin and vmax."
        )


def check_mesh_style(style: Mapping[str, Any], options: Iterable[str] = ()) -> None:
    levels = style.get("levels")
    if levels is not None and not (isinstance(levels, Integral) and int(levels) > 1):
        raise ValueError(
            f"levels must be a number of colours, 2 or more, got {levels!r:.60}. A surface is the "
            "interaction alone, so levels of predictions do not fit it. For its own, pass a norm."
        )
    unknown = [name for name in style if name != "levels" and not hasattr(QuadMesh, f"set_{name}")]
    _refuse_others(unknown, Axes.pcolormesh, options)


def _refuse_others(names: list[str], function: Any, options: Iterable[str]) -> None:
    for name in names:
        if name not in signature(function).parameters:
            close = get_close_matches(name, list(options), n=1)
            guess = f"Did you mean {close[0]!r}?" if close else ""
            advice = _INSTEAD.get(name, guess)
            message = f"{name!r} is no option here, nor one of {function.__name__}(). {advice}"
            raise TypeError(message.strip())

"""The figures on a report's cards."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from hidimstat_ale import ALE
from hidimstat_ale._plot.report_figures import effect_figure, observed_figure


def x_ticks(svg):
    """Give the numbers along the x axis, and where each stands."""
    axis = ElementTree.fromstring(svg).findall("{*}g[@font-family]")[0]
    labels = axis.findall("{*}text")[:-1]
    places = [label.get("transform").removeprefix("translate(").split()[0] for label in labels]
    return np.array([float(label.text) for label in labels]), np.array(places, dtype=float)


def test_effect_and_observed_means_share_a_log_axis():
    X = pd.DataFrame({"a": np.r_[0.5, np.geomspace(4, 40, 98), 400]})  # only the tails are wide
    curve = ALE(lambda X: X["a"].clip(5, 30)).compute(X, "a", observed=True, y=X["a"])
    effect = effect_figure(curve, "e", output=None, groups=False, regions=False)
    for svg in (effect, observed_figure(curve, "o", output=None)):
        values, places = x_ticks(svg)
        slopes = np.diff(places) / np.diff(np.log(values))
        assert len(slopes) > 1
        assert_allclose(slopes, slopes[0], rtol=1e-3)

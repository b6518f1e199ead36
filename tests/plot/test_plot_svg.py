"""The figures of a report."""

from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from hidimstat_ale import ALE
from hidimstat_ale._panels import effect_panel, observed_panel, surface_mesh
from hidimstat_ale._plot.svg import CARD, to_svg

rng = np.random.default_rng(0)
NAMES = ["</svg>&amp;", "$a_b$", "年齢 of a rather long name"]
X = pd.DataFrame({"a": rng.normal(size=120), "kind": NAMES * 40})
X["holed"] = X["a"].where(rng.random(120) > 0.2) + rng.normal(size=120)
ale = ALE(lambda X: X["a"] * X["kind"].str.len() + X["holed"].fillna(3))
TABLES = {
    "curve": lambda: effect_panel(ale.compute(X, "holed", pdp=True), CARD),
    "levels": lambda: effect_panel(ale.compute(X, "kind"), CARD),
    "means": lambda: observed_panel(ale.compute(X, "a", observed=True, y=X["a"]), CARD),
    "surface": lambda: surface_mesh(ale.compute(X, ["a", "kind"]), CARD),
}


@pytest.mark.parametrize("name", TABLES)
def test_the_users_style_does_not_show(name):
    table = TABLES[name]()
    plain = to_svg(table, "id")
    for style in ("dark_background", "ggplot", "seaborn-v0_8", {"font.size": 17}):
        with plt.style.context(style):
            assert to_svg(table, "id") == plain, style


def test_text_stays_text_and_ids_have_the_prefix():
    svg = ElementTree.fromstring(to_svg(TABLES["levels"](), "card7"))
    written = " ".join(each.text for each in svg.findall(".//{*}text"))
    assert all(name in written for name in NAMES)
    assert {each.get("id").partition("-")[0] for each in svg.findall(".//*[@id]")} == {"card7"}


def test_a_plot_keeps_its_type_while_another_thread_draws_a_report():
    table, curve = TABLES["curve"](), ale.compute(X, "a")
    with mpl.rc_context({"font.size": 17}), ThreadPoolExecutor(1) as pool:
        drawing = pool.submit(lambda: [to_svg(table, "id") for _ in range(3)])
        sizes = set()
        while not drawing.done() or not sizes:
            sizes.add(curve.plot()[1].xaxis.label.get_fontsize())
            plt.close()
        assert len(set(drawing.result())) == 1
    assert sizes == {17}

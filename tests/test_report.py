"""The HTML report."""

import re
from html.parser import HTMLParser

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import correlated, product
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

from hidimstat_ale import ALE


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        if data.strip():
            self.texts.append((self.tags[-1], data.strip()))

    def inside(self, tag):
        return [text for owner, text in self.texts if owner == tag]


@pytest.fixture(scope="module")
def explanation():
    X = pd.DataFrame(correlated(np.random.default_rng(0), 400, 0.9), columns=["<script>", "$a_b$"])
    X = X.assign(**{"年齢": ['"><img src=x>', "</svg>&amp;"] * 200, "<i>same": 1})
    return ALE(lambda X: product(X.to_numpy())).explain(X, pdp=True)


def test_sections(explanation):
    page = Page(explanation.to_html())
    assert page.inside("h2") == [
        *("Importance", "Effects", "Interactions", "Where partial dependence disagrees"),
        *("Skipped", "Settings", "How to read ALE"),
    ]
    assert page.inside("dd")[:2] == ["function <lambda>", "400 rows, 4 features"]
    assert f"{explanation.r2_main[0]:.2f}" in page.inside("td")
    assert page.tags.count("svg") == 3 + 1  # pairs with no interaction are only listed


def test_self_contained_and_names_stay_text(explanation):
    page = Page(explanation.to_html())
    assert not {"script", "img", "link", "i", "iframe"} & set(page.tags)
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert all(link.startswith(("#", "data:")) for link in links)
    assert {"<script>", "$a_b$", "年齢", "<i>same"} <= set(page.inside("td"))
    assert {"<script>", "$a_b$", "年齢", '"><img src=x>', "</svg>&amp;"} <= set(page.inside("text"))


def test_notebook_form_leaks_nothing(explanation):
    with plt.style.context("dark_background"):
        settings = dict(mpl.rcParams)
        html = explanation._repr_html_()
        assert dict(mpl.rcParams) == settings
    assert not plt.get_fignums()
    assert html.strip() in explanation.to_html()
    page = Page(html)
    assert not {"html", "body"} & set(page.tags)
    (sheet,) = page.inside("style")
    for selectors in re.findall(r"([^{}]+)\{", sheet):
        assert all(
            each.strip().startswith((".ale-report", "@media")) for each in selectors.split(",")
        )


def test_multiclass():
    X, y = load_iris(return_X_y=True)
    page = Page(ALE(LogisticRegression(max_iter=500).fit(X, y)).explain(X).to_html())
    assert {"P(0)", "P(1)", "P(2)"} <= set(page.inside("td"))
    assert "Where partial dependence disagrees" not in page.inside("h2")


def test_beyond_thirty_features(rng):
    explanation = ALE(lambda X: X @ np.arange(1, 34)).explain(rng.normal(size=(200, 33)))
    page = Page(explanation.to_html())
    assert page.tags.count("svg") == 30
    assert "X0" in page.inside("td")
    assert "X0" not in page.inside("text")

"""Fit a model on the diabetes data (Efron et al., 2004), and write its figures and report."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes
from sklearn.ensemble import ExtraTreesRegressor

from hidimstat_ale import ALE

NAMES = {
    "age": "Age (years)",
    "sex": "Sex",
    "bmi": "Body mass index",
    "bp": "Blood pressure",
    "s1": "Total cholesterol",
    "s2": "LDL",
    "s3": "HDL",
    "s4": "Cholesterol / HDL",
    "s5": "Log triglycerides",
    "s6": "Blood sugar",
}

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "build/demo").resolve()
folder.mkdir(parents=True, exist_ok=True)
plt.switch_backend("agg")


def save(name):
    plt.savefig(folder / name, dpi=130)
    plt.close()
    print(folder / name)


X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
X["s4"] = X["s4"].round().clip(upper=7)  # nearly all are whole numbers already
X = X.rename(columns=NAMES)
ale = ALE(ExtraTreesRegressor(200, min_samples_leaf=5, random_state=0).fit(X, y))

ale.plot(X, "Body mass index", uncertainty="refit", y=y, random_state=0)
save("curve.png")
ale.plot(X, "Cholesterol / HDL", uncertainty="refit", y=y, random_state=0)
save("categorical.png")
ale.plot(X, ["Body mass index", "Log triglycerides"], grid_resolution=8, cmap="RdBu_r")
save("surface.png")

half = ALE(ExtraTreesRegressor(200, min_samples_leaf=5, random_state=0).fit(X[::2], y[::2]))
unseen = {"X": X[1::2], "y": y[1::2], "random_state": 0}
half.plot(features="Body mass index", link="log", reference=25, observed=True, **unseen)
save("observed.png")

explanation = ale.explain(X, pdp=True, random_state=0)
explanation.plot(list(explanation)[:6])
save("overview.png")
named = explanation.relabel(model="Diabetes model", response="predicted progression")
named.to_html(folder / "report.html")
print(folder / "report.html")

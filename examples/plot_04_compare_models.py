"""
Comparing models
================

Find where a challenger's effects differ from the champion's, and whether the data can tell.

Data: 442 diabetes patients (Efron, Hastie, Johnstone and Tibshirani, 2004), from scikit-learn.
"""

from sklearn.datasets import load_diabetes
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression

from hidimstat_ale import ALE, compare

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
models = {
    "linear": LinearRegression().fit(X, y),
    "boosted": GradientBoostingRegressor(max_depth=2, n_estimators=60, random_state=0).fit(X, y),
}

# %%
# The first explanation is the baseline. Refitted bands include the error of learning each model.

refit = {"uncertainty": "refit", "y": y, "interactions": None, "random_state": 0}
comparison = compare({name: ALE(model).explain(X, **refit) for name, model in models.items()})
comparison.differences().round(2)

# %%
# The models differ most on ``s1`` and ``s2``. These are near copies, so the linear model's slopes
# for them are uncertain. On ``bmi`` the two agree.

display = comparison.plot(["s1", "s2", "bmi"])

# %%
# The report
# ----------
# ``comparison.to_html("comparison.html")`` writes this as one file.

comparison

"""
Comparing models
================

Lay several models over each other, and see whether they differ by more than the data can tell.

Data: 442 diabetes patients (Efron, Hastie, Johnstone and Tibshirani, 2004), from scikit-learn.
"""

from sklearn.datasets import load_diabetes
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression

from hidimstat_ale import ALEDisplay

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
linear = LinearRegression().fit(X, y)
boosted = GradientBoostingRegressor(max_depth=2, n_estimators=60, random_state=0).fit(X, y)
features = ["bmi", "bp", "sex"]

# %%
# The default bands describe these two fitted models, and they are narrow.

display = ALEDisplay.from_estimator(linear, X, features, label="linear", random_state=0)
ALEDisplay.from_estimator(boosted, X, features, ax=display.axes_, label="boosted", random_state=0)

# %%
# Refitted bands include the error of learning each model. Most of the differences lie within them.

refit = {"uncertainty": "refit", "y": y, "random_state": 0}
display = ALEDisplay.from_estimator(linear, X, features, label="linear", **refit)
ALEDisplay.from_estimator(boosted, X, features, ax=display.axes_, label="boosted", **refit)

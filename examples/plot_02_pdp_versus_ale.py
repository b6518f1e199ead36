"""
PDP versus ALE
==============

Partial dependence (PDP) asks the model about combinations of values that never occur, where it
has learnt nothing. ALE moves each row only a little. The data here are simulated, so that the
true effects are known.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.svm import SVR

from hidimstat_ale import ALE

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.multivariate_normal([0, 0], [[1, 0.95], [0.95, 1]], 2000), columns=["a", "b"])
truth = {"a": lambda a: a, "b": lambda b: b**2}
y = truth["a"](X["a"]) + truth["b"](X["b"]) + rng.normal(0, 0.1, len(X))
ale = ALE(SVR(C=10).fit(X, y))

# %%
# With the features correlated at 0.95, ALE lies on the true effect, and PDP bends away from it.

figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for ax, (name, effect) in zip(axes, truth.items(), strict=True):
    ale.plot(X, name, pdp=True, ax=ax, random_state=0)
    points = np.linspace(*X[name].quantile([0.05, 0.95]), 12)
    ax.plot(points, effect(points) - effect(X[name]).mean(), "kx", label="truth")
    ax.legend()

# %%
# The grey cells are where PDP sends rows, and where there is no data.

axes = ale.plot(X, ["a", "b"], cmap="RdBu_r")

# %%
# On real data the truth is unknown, but the gap between the two curves is not.

ale.explain(X, pdp=True).importance()

"""The search for pairs skips the tests that cannot matter, and must rank as if it made them all."""

from itertools import combinations

import numpy as np
import pytest

from hidimstat_ale._compute.pipeline import measure_curves
from hidimstat_ale._compute.search import SearchRows
from hidimstat_ale._explain import row_statistics
from hidimstat_ale._inputs.options import Options
from hidimstat_ale._opening import open_job


def test_pairs_come_in_the_order_of_their_smaller_dependence(rng):
    X = rng.normal(size=(1000, 7))
    X[:, 1:] += X[:, :-1]
    strengths = rng.normal(size=(7, 7)) ** 3
    job = open_job(lambda X: ((np.tanh(X) @ strengths) * X).sum(axis=1), X, Options())
    search, features = SearchRows(job), job.data.index.features
    curves = measure_curves(job, map(job.planner.curve, features), len(features))
    main = row_statistics.main_effects(job, curves, search)

    def dependence(first, second):
        return main.most_varied[first].dependence_on([search.classes[second].broad])[0]

    scores = {
        pair: min(dependence(*pair), dependence(*pair[::-1])) for pair in combinations(features, 2)
    }
    found = dict(row_statistics.best_pairs(main, search))
    assert list(found) == sorted(scores, key=scores.get, reverse=True)
    assert found == pytest.approx(scores, abs=1e-6)

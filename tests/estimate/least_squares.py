import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin


class Line(RegressorMixin, BaseEstimator):
    """Least squares without the checks of input, which would be most of a simulation's time."""

    def fit(self, X, y):
        self.coef_ = np.linalg.lstsq(X - X.mean(axis=0), y, rcond=None)[0]
        return self

    def predict(self, X):
        return X @ self.coef_


class Quadratic(Line):
    """The same for a polynomial of degree two, in two columns."""

    def fit(self, X, y):
        return super().fit(self._terms(X), y)

    def predict(self, X):
        return super().predict(self._terms(X))

    @staticmethod
    def _terms(X):
        return np.column_stack([X, X**2, X[:, 0] * X[:, 1]])

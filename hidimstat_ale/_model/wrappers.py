"""What a fitted model is made of, and the way that the columns of X take through it.

``layers`` opens the wrappers around a model, and lists the transformers that X passes in them.
``ColumnWalk`` follows the columns through those transformers. Neither looks at data.
"""

from abc import ABC, abstractmethod
from collections import UserList
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import ensemble, multiclass, multioutput
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RANSACRegressor
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.semi_supervised import SelfTrainingClassifier

from hidimstat_ale._model.libraries import adapter
from hidimstat_ale._types import Array

UNTRACED = -1  # the source of a column that cannot be followed back to one column of X
_ALL = slice(None)
_ENSEMBLES = (  # their ``estimators_`` all take the ensemble's own columns
    ensemble.AdaBoostClassifier,
    ensemble.AdaBoostRegressor,
    ensemble.StackingClassifier,
    ensemble.StackingRegressor,
    ensemble.VotingClassifier,
    ensemble.VotingRegressor,
    multiclass.OneVsOneClassifier,
    multiclass.OneVsRestClassifier,
    multioutput.MultiOutputClassifier,
    multioutput.MultiOutputRegressor,
)


class Layer(NamedTuple):
    """A wrapper around one model, or the core model itself."""

    model: Any
    inner: Any = None  # the model that it calls; None for the core
    steps: tuple[Any, ...] = ()  # fitted transformers that X passes on its way to ``inner``
    alters: tuple[str, ...] = ()  # the methods whose result is not simply that of ``inner``


def layers(model: Any) -> list[Layer]:
    """See through wrappers: list them from the outside in, with the core model last.

    An ensemble of several models, such as a vote, is a core.
    """
    chain = [_open(model)]
    while chain[-1].inner is not None:
        chain.append(_open(chain[-1].inner))
    return chain


def _open(model: Any) -> Layer:
    if isinstance(model, FrozenEstimator):  # first, as it has every attribute of what it holds
        return Layer(model, model.estimator)
    if isinstance(model, Pipeline):
        *before, last = _steps_of(model)
        return Layer(model, last, steps=tuple(filter(_transforms, before)))
    if isinstance(model, RFE):
        return Layer(model, getattr(model, "estimator_", None), steps=(model,))
    if isinstance(model, FixedThresholdClassifier | TunedThresholdClassifierCV):
        # Around a fitted model, a fixed threshold works without being fitted itself.
        return Layer(model, getattr(model, "estimator_", model.estimator), alters=("predict",))
    if isinstance(model, TransformedTargetRegressor):
        return Layer(model, getattr(model, "regressor_", None), alters=("predict",))
    if isinstance(model, RANSACRegressor | SelfTrainingClassifier):
        return Layer(model, getattr(model, "estimator_", None))
    return Layer(model, getattr(model, "best_estimator_", None))  # a search, from any library


def _steps_of(pipeline: Any) -> list[Any]:
    return [step for _, step in pipeline.steps]


def _transforms(step: Any) -> bool:
    """Whether a step of a Pipeline acts on the rows to predict.

    "passthrough" does nothing, and imbalanced-learn's samplers act only during fit.
    """
    return hasattr(step, "transform") and not hasattr(step, "fit_resample")


def steps_before_core(chain: Iterable[Layer]) -> tuple[Any, ...]:
    """List the transformers of all layers, in the order in which X passes them."""
    return tuple(step for layer in chain for step in layer.steps)


def core(model: Any) -> Any:
    """Find the estimator inside all wrappers."""
    return layers(model)[-1].model


def members(model: Any) -> list[tuple[Any, Array | slice]]:
    """List the fitted models in an ensemble, each with the columns that it takes."""
    if isinstance(model, ensemble.BaggingClassifier | ensemble.BaggingRegressor):
        return list(zip(model.estimators_, model.estimators_features_, strict=True))
    if isinstance(model, CalibratedClassifierCV):
        return [(each.estimator, _ALL) for each in model.calibrated_classifiers_]
    return [(each, _ALL) for each in model.estimators_] if isinstance(model, _ENSEMBLES) else []


def receivers(model: Any) -> list[Any]:
    """List the estimators that get X as it is, from the outside in."""
    found = []
    for layer in layers(model):
        if not isinstance(layer.model, FrozenEstimator):  # it would only repeat what it holds
            found.append(layer.model)
        if layer.steps:
            first = layer.steps[0]
            return found if first is layer.model else found + receivers(first)
    return found


def parts(model: Any) -> Iterator[Any]:
    """Yield the model and every estimator in it: its layers, and their parameters at any depth."""
    for layer in layers(model):
        yield layer.model
        for nested in _parameters(layer.model).values():
            if isinstance(nested, FrozenEstimator):  # it hides the parameters of what it holds
                yield from parts(nested)
            elif isinstance(nested, BaseEstimator):
                yield nested


def parameters(model: Any, name: str) -> dict[str, Any]:
    """Collect the parameters of this name, in the model and all that it nests."""
    every = _parameters(model)
    return {key: value for key, value in every.items() if key.rpartition("__")[2] == name}


def _parameters(model: Any) -> dict[str, Any]:
    return model.get_params() if hasattr(model, "get_params") else {}


def describe(model: Any) -> str:
    if hasattr(model, "__name__"):
        return f"function {model.__name__}"
    outer = type(model).__name__
    inner = type(core(model)).__name__
    return outer if inner == outer else f"{inner} in a {outer}"


def classes(model: Any) -> list[list[Any]] | None:
    """List a classifier's labels for each of its targets; None for any other model."""
    declared = (adapter(layer.model).classes() for layer in layers(model))
    found = next((labels for labels in declared if labels is not None), None)
    if found is None or len(found) == 0:  # some regressors have an empty list
        return None
    per_target = found if np.ndim(found[0]) else [found]
    return [np.asarray(labels).tolist() for labels in per_target]


class ColumnWalk(ABC):
    """Follow the columns of X through fitted transformers, however these are nested.

    ``sources``, (columns,), holds for each column the position in X that it comes from, or
    UNTRACED. Each method takes the sources of a step's inputs and gives those of its outputs,
    or None if it loses track of them all.

    The walk knows the steps that hold other steps. A subclass says what any other step does.
    """

    @abstractmethod
    def through_transformer(self, step: Any, sources: Array) -> Array | None:
        """Pass a step that the walk does not open. It may also be None or "passthrough"."""

    def may_open(self, step: Any, sources: Array) -> bool:
        """Whether a step that holds others can be trusted to do no more than call them."""
        return True

    def through_steps(self, steps: Iterable[Any], sources: Array) -> Array | None:
        for step in steps:
            following = self.through_step(step, sources)
            if following is None:
                return None
            sources = following
        return sources

    def through_step(self, step: Any, sources: Array) -> Array | None:
        if self.may_open(step, sources):
            if isinstance(step, FrozenEstimator):
                return self.through_step(step.estimator, sources)
            if isinstance(step, Pipeline):
                return self.through_steps(_steps_of(step), sources)
            if isinstance(step, FeatureUnion):
                return self.through_union(step, sources)
            # One that was given no columns has not been fitted.
            if isinstance(step, ColumnTransformer) and hasattr(step, "output_indices_"):
                return self.through_column_transformer(step, sources)
        return self.through_transformer(step, sources)

    def through_union(self, step: Any, sources: Array) -> Array | None:
        """Each branch takes all columns, and their outputs stand side by side."""
        branches = [branch for _, branch in step.transformer_list if branch != "drop"]
        outputs = [self.through_step(branch, sources) for branch in branches]
        traced = [each for each in outputs if each is not None]
        if len(traced) < len(outputs):
            return None  # without one branch's width, the others' places are unknown too
        return np.concatenate(traced)

    def through_column_transformer(self, step: Any, sources: Array) -> Array:
        """Each branch takes its own columns, and has a known place among the outputs."""
        sources = padded(sources, step.n_features_in_)
        n_outputs = max(place.stop for place in step.output_indices_.values())
        outputs = np.full(n_outputs, UNTRACED)
        for name, branch, columns in step.transformers_:
            place = step.output_indices_[name]
            width = place.stop - place.start
            if width == 0:  # it is dropped, or has no columns
                continue
            traced = self.through_step(branch, sources[_select(step, columns)])
            if traced is not None:
                outputs[place] = padded(traced, width)
        return outputs


def padded(sources: Array, width: int) -> Array:
    """Give the sources of exactly so many columns. Those past the end are UNTRACED."""
    known = sources[:width]
    resized = np.full(width, UNTRACED)
    resized[: len(known)] = known
    return resized


def columns_kept(model: Any) -> list[int] | None:
    """If X goes to a ColumnTransformer, list the positions at fit that it does not drop."""
    step = receivers(model)[-1]
    if not isinstance(step, ColumnTransformer):
        return None
    chosen = (columns for _, branch, columns in step.transformers_ if branch != "drop")
    return sorted({int(at) for columns in chosen for at in _select(step, columns)})


def _select(step: Any, columns: Any) -> Array:
    """Resolve a ColumnTransformer's choice: names, positions, a mask, or a slice of either."""
    names = getattr(step, "feature_names_in_", None)
    positions = pd.Series(range(step.n_features_in_), index=names)
    if isinstance(columns, UserList):
        # scikit-learn 1.6 keeps the remainder's columns in a list that warns whenever it is read.
        columns = columns.data
    if isinstance(columns, slice):
        keys = [columns.start, columns.stop]
    else:
        columns = keys = np.ravel(columns).tolist()
    by_name = any(isinstance(key, str) for key in keys)
    chosen = positions.loc[columns] if by_name else positions.iloc[columns]
    return chosen.to_numpy()

"""One model on one data set: what all of its curves and surfaces share."""

from functools import cached_property
from typing import Any

from hidimstat_ale._analysis.local import Groups
from hidimstat_ale._analysis.planner import Planner
from hidimstat_ale._analysis.progress import Progress
from hidimstat_ale._engines.engine import Engine
from hidimstat_ale._estimate import statistics
from hidimstat_ale._inputs.dataset import Dataset
from hidimstat_ale._inputs.options import Options
from hidimstat_ale._inputs.response import Response
from hidimstat_ale._types import Array


class Job:
    def __init__(
        self, estimator: Any, X: Any, options: Options, feature_names: Any, one_hot: Any
    ) -> None:
        self.options = options
        self.response = Response(estimator, options.method, options.target)
        self.data = Dataset(X, options, feature_names, one_hot, self.response.fitted_names)
        self.response.check_width(self.data.table.n_columns)
        self.planner = Planner(self.data, options)
        self.groups = None if options.by is None else Groups.of(self.data)
        self.progress = Progress(options.progress)
        self.explained: Array | None = None  # each row's sum of effects, if someone wants an R²

    @cached_property
    def engine(self) -> Engine:
        """Made on first use, so that bad input is refused before the model is touched."""
        return Engine(self.data.table, self.response, self.options)

    @cached_property
    def about_response(self) -> dict[str, Any]:
        """The fields that every result of this job has in common."""
        return {
            "mean_prediction": statistics.mean(self.engine.plain, self.data.weights),
            "outputs": self.response.outputs,
            "_scale": self.response.scale,
            "_noise": statistics.rounding_error(self.engine.plain),
        }

    def add_to_explained(self, at_rows: Array) -> None:
        if self.explained is not None:
            self.explained = self.explained + at_rows

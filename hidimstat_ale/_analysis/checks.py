"""Warn of a model whose effects would mislead."""

from hidimstat_ale._analysis.job import Job
from hidimstat_ale._estimate import statistics
from hidimstat_ale._types import warn

_RARELY = 0.01


def check_model(job: Job) -> None:
    """Run once in a job, after the model has been evaluated."""
    if job.response.scale != "share":
        return
    shares = statistics.mean(job.evaluator.plain, job.data.weights)
    if (shares < _RARELY).all() or (shares > 1 - _RARELY).any():
        warn(
            "The model predicts the same class for (almost) all rows, so effects on its labels are "
            'flat whatever it has learnt. Pass method="predict_proba".'
        )

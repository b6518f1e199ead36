"""Look into the stored local effects for interactions. This needs no model calls."""

from itertools import combinations

from hidimstat_ale._compute.job import Job
from hidimstat_ale._compute.planner import Pair
from hidimstat_ale._compute.regions import Region, RegionGrower
from hidimstat_ale._compute.sample import Sample
from hidimstat_ale._estimate.coarse import Coarse, coarsen
from hidimstat_ale._estimate.local import LocalEffects
from hidimstat_ale._estimate.steps import Variation
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._results.effects import overall

MOST_VARIED = 40
_ROWS_TO_SEARCH = 20_000  # for pairs or regions
_ROWS_TO_RANK = 2_500  # enough to say whose local effects vary most
_CLASSES = 8
_ROWS_PER_LEVEL = 300  # with this many, more levels than _CLASSES are told apart


class Scout:
    """Sees each feature's local effects once, and remembers those that vary most."""

    def __init__(self, job: Job, most_varied: int, *, searches: bool) -> None:
        self._job = job
        self._limit = most_varied
        self._sample = Sample(job, _ROWS_TO_SEARCH if searches else _ROWS_TO_RANK)
        self._grower = RegionGrower(self._sample)
        self.heterogeneity: dict[Feature, float] = {}
        self.most_varied: dict[Feature, Variation] = {}

    def visit(self, feature: Feature, effects: LocalEffects) -> tuple[Region, ...]:
        """Take note of a feature, and give its regions if they are wanted."""
        sample = self._sample
        variation = Variation.of(effects.take(sample.rows), sample.weights)
        if not variation.steps.varies(overall(self._job.context.noise)):
            self.heterogeneity[feature] = 0.0
            return ()
        self.heterogeneity[feature] = variation.heterogeneity()
        self.most_varied[feature] = variation
        if len(self.most_varied) > self._limit:
            del self.most_varied[min(self.most_varied, key=self.heterogeneity.__getitem__)]
        # The rows' effects are not kept, so regions go to whichever vary most so far.
        if self._job.options.regions and feature in self.most_varied:
            return self._grower.grow(feature, variation)
        return ()

    def score_pairs(self) -> dict[Pair, float]:
        """Score pairs in the response's unit. If two features interact, each depends on the other.

        A feature that is only correlated with a partner passes one of the two tests, not both.
        """
        classes = {feature: self._coarsen(feature) for feature in self.most_varied}
        return {
            (first, second): min(
                self.most_varied[first].dependence_on(classes[second]),
                self.most_varied[second].dependence_on(classes[first]),
            )
            for first, second in combinations(self.most_varied, 2)
        }

    def _coarsen(self, feature: Feature) -> Coarse:
        column = self._sample.column(feature)
        is_ordered = column.nature != "nominal"
        most = _CLASSES if is_ordered else max(_CLASSES, len(column.values) // _ROWS_PER_LEVEL)
        return coarsen(self._sample.rank(column), most, is_ordered=is_ordered)

"""A paragraph for a paper, on how a review was computed. Each topic is a function in _TOPICS."""

import re
from collections.abc import Iterator

from hidimstat_ale._results import wording
from hidimstat_ale._results.explanation_data import ExplanationData, Tie
from hidimstat_ale._types import FEWEST_ROWS_TO_HALVE

_CITATION = "Apley and Zhu, 2020, Journal of the Royal Statistical Society B, 82, 1059-1086"
_MOST_NAMES = 8
_TREE_NAMES = re.compile("Forest|Tree|Boost|Bagging|XGB|LGBM")
_TIES = {
    "dummies": "dummies of one feature",
    "function": "fixed by {source}",
    "angle": "the sine and cosine of one angle",
    "shares": "shares of a constant sum",
    "linear": "in an exact linear relation",
    "derived": "related by a formula",
}
REFITS_DIFFER = "The refits do not resemble the model, so the bands and p-values do not hold."
WIDE_FOR_TREES = (
    "In simulations with tree ensembles, such bands were mostly 1.2 to 1.5 times too wide."
)
SHARES_OVERLAP = (
    "Raising one share lowers the others in proportion, so curves of shares overlap and do not "
    "add up."
)


def methods(review: ExplanationData) -> str:
    return " ".join(sentence for topic in _TOPICS for sentence in topic(review))


def tie_text(review: ExplanationData, tie: Tie) -> str:
    """Write "age and age2 (fixed by age)"."""
    names = [review.context.words.feature(name) for name in tie.columns]
    relation = _TIES[tie.kind].format(
        source=review.context.words.feature(tie.feature or tie.columns[0])
    )
    return f"{wording.listed(names, _MOST_NAMES)} ({relation})"


def straddling_text(review: ExplanationData) -> str | None:
    """Say what follows if a model was tested on a cluster that it was fitted on."""
    folds = review.context.folds
    if folds is None or not folds.n_straddling:
        return None
    bands = "the bands can be too narrow, and " if review.settings.uncertainty else ""
    return (
        f"The folds split {folds.n_straddling:,} of the {review.settings.n_clusters:,} clusters, "
        f"so {bands}the folds can agree and predict better than they would on new clusters."
    )


def _estimator(review: ExplanationData) -> Iterator[str]:
    first = review.curves[0]
    model = review.context.words.model or review.model
    response = wording.response_name(first)
    if len(first.outputs) > 1:
        response += f", {len(first.outputs):,} outputs"
    yield (
        f"We described the fitted model by the accumulated local effects (ALE; {_CITATION}) of "
        f"{wording.counted(len(review.curves), 'feature')}. Model: {model}; response: {response}."
    )
    if review.context.link == "log":
        yield "Effects were computed on the log scale, and are shown as ratios."
    if review.context.link == "logit":
        yield "Effects were computed in log odds, and are shown as odds ratios."


def _rows(review: ExplanationData) -> Iterator[str]:
    settings = review.settings
    rows = wording.counted(review.n_rows, "row")
    if settings.subsample == review.n_rows:
        rows = f"a random sample of {rows}"
    if settings.n_clusters is not None:
        rows += f" in {wording.counted(settings.n_clusters, 'cluster')}"
    if settings.weight_type is not None:
        kind = "" if settings.weight_type == "given" else f"{settings.weight_type} "
        rows += f", with {kind}weights"
    yield f"They were estimated on {rows}."
    if settings.n_sampled is not None:
        yield (
            f"A sample of {settings.n_sampled:,} rows gave the bin edges and the order of levels, "
            f"and {settings.n_searched or settings.n_sampled:,} of them gave R² and any searches."
        )


def _grids(review: ExplanationData) -> Iterator[str]:
    settings = review.settings
    n_bins = [len(curve.counts) for curve in review.curves if curve.kind == "continuous"]
    if n_bins:
        amount = " to ".join(f"{n:,}" for n in sorted({min(n_bins), max(n_bins)}))
        edges = "the edges given, or else at quantiles" if settings.has_grid_points else "quantiles"
        bins = "bin" if amount == "1" else "bins"
        yield f"Continuous features were cut at {edges}, with {amount} {bins} in the range shown."
        low, high = settings.percentiles
        if low > 0 or high < 100:
            which = "For quantile bins, that" if settings.has_grid_points else "That"
            yield (
                f"{which} range runs from about percentile {low:g} to {high:g}; rows beyond it "
                "have further bins, and count in all statistics."
            )
        if settings.min_bin_points:
            yield f"Bins were merged until each had {settings.min_bin_points:,} rows."
    if not all(curve.details.margin.is_ordered for curve in review.curves):
        yield "Levels with no order were arranged by the similarity of their rows."
    if any(curve.n_missing for curve in review.curves):
        yield "Missing values were given an effect of their own."


def _centring(review: ExplanationData) -> Iterator[str]:
    references = []
    for curve in review.curves:
        if curve.details.reference is not None:
            (value,) = wording.grid_names(curve, [curve.details.reference])
            references.append(f"{wording.feature_name(curve, curve.feature)} = {value}")
    if references:
        yield f"Effects are relative to {wording.listed(references, len(references))}."
    if len(references) < len(review.curves):
        subject = "Other effects" if references else "Effects"
        how = ", taken at the bins' midpoints" if review.settings.centering == "midpoint" else ""
        yield f"{subject} are centred on their mean{how}."
    yield "A feature's importance is the standard deviation of its effect over the rows."


def _ties(review: ExplanationData) -> Iterator[str]:
    ties = review.ties or ()
    together = [tie_text(review, tie) for tie in ties if tie.is_applied]
    alone = [tie_text(review, tie) for tie in ties if not tie.is_applied]
    if together:
        yield f"Tied columns were moved together: {'; '.join(together)}."
    if any(tie.kind == "shares" and tie.is_applied for tie in ties):
        yield SHARES_OVERLAP
    if alone:
        yield (
            "These tied columns were moved one at a time, so their curves rest on rows that "
            f"cannot exist: {'; '.join(alone)}."
        )
    if not ties:
        yield "Each feature was moved with the others held fixed."
    if review.ties is None:
        yield "Tied columns were not looked for."


def _further_effects(review: ExplanationData) -> Iterator[str]:
    settings = review.settings
    if review.surfaces:
        pairs = wording.counted(len(review.surfaces), "pair")
        chosen = "chosen from the data" if settings.has_pair_search else "that we specified"
        yield f"Second-order effects were computed for {pairs} {chosen}."
    if settings.by is not None:
        by = review.context.words.feature(settings.by)
        yield f"Curves were also computed within each group of {by}."
    if settings.has_regions:
        yield "An exploratory search looked for subgroups in which a curve has another shape."
    if review.curves[0].pdp is not None:
        yield "Partial dependence was computed on the same grids, for comparison."
    if review.observed_overall is not None:
        yield "Observed and predicted means were compared along each feature."
        if review.context.is_out_of_fold:
            yield "These predictions were out-of-fold."
            if tested := review.tested_share:
                amount = wording.amount_name(review.curves[0])
                yield f"The means cover only the tested {wording.percent(tested)} of the {amount}."
        elif review.context.folds is not None:
            yield "These predictions were the mean model's, and not out-of-fold."


def _inference(review: ExplanationData) -> Iterator[str]:
    settings = review.settings
    folds = review.context.folds
    if folds is not None:
        scale = ", on the scale of the link" if review.context.link else ""
        yield f"The model is the mean of the {folds.n_folds:,} models of a cross-validation{scale}."
        if straddling := straddling_text(review):
            yield straddling
        elif folds.n_straddling == 0:
            yield "The folds held out whole clusters."
    if not settings.uncertainty:
        reason = f": {folds.why_no_band}" if folds and folds.why_no_band else ""
        yield f"No bands were computed{reason}."
        return
    bands = f"Bands are {100 * settings.confidence_level:g}% {settings.band} intervals"
    units = "clusters" if settings.clusters else "rows"
    if folds is not None and settings.uncertainty == "folds":
        n_independent = min(folds.n_folds, settings.n_clusters or folds.n_folds)
        yield (
            f"{bands} from a jackknife over the folds, using Student's t with "
            f"{wording.counted(n_independent - 1, 'degree')} of freedom; they include the error of "
            "learning the model, but not a bias that all folds share."
        )
        if "trees" in review.engine or _TREE_NAMES.search(review.model):
            yield WIDE_FOR_TREES
    elif settings.uncertainty == "refit":
        # Files of version 1 have no p-values, and their refits never took halves.
        may_halve = settings.clusters or review.n_rows >= FEWEST_ROWS_TO_HALVE
        are_halves = may_halve and review.curves[0].p_value is not None
        samples = "random halves" if are_halves else "bootstrap samples"
        yield (
            f"{bands} from {settings.n_bootstraps:,} refits of the model on {samples} of the "
            f"{units}; they include the error of learning it, but not a bias that all refits share."
        )
    else:
        yield (
            f"{bands} from {settings.n_bootstraps:,} Poisson bootstrap samples of the {units}, "
            "with the model held fixed; they leave out the error of learning it."
        )
    if review.curves[0].p_value is not None and settings.n_bootstraps:
        yield (
            "P-values test a flat curve against the spread of the refits, cannot fall below "
            f"1/{settings.n_bootstraps + 1}, and are not adjusted for the number of features."
        )
    if review.context.refits_resemble_model is False:
        yield REFITS_DIFFER


def _software(review: ExplanationData) -> Iterator[str]:
    settings = review.settings
    version = settings.version or "(version not recorded)"
    has_seed = isinstance(settings.random_state, int)
    seed = f", with the random seed {settings.random_state}" if has_seed else ""
    yield f"We used the Python package hidimstat_ale {version}{seed}."


_TOPICS = (_estimator, _rows, _grids, _centring, _ties, _further_effects, _inference, _software)

"""A paragraph for a paper, on how a review was computed. It names only what was used."""

from collections.abc import Iterable, Iterator

from hidimstat_ale import _text
from hidimstat_ale._findings.phrases import the_response
from hidimstat_ale._reading import names
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._types import FEWEST_ROWS_TO_HALVE

_CITATION = "Apley and Zhu, 2020, Journal of the Royal Statistical Society B, 82, 1059-1086"
_MOST_NAMES = 6


def methods(review: ExplanationData) -> str:
    topics = (_estimator, _bins, _levels, _ties, _centring, _further_effects, bands, _software)
    return " ".join(sentence for topic in topics for sentence in topic(review))


def _estimator(review: ExplanationData) -> Iterator[str]:
    settings, context, first = review.settings, review.context, review.curves[0]
    rows = _text.counted(review.n_rows, "weighted row" if context.is_weighted else "row")
    if settings.subsample == review.n_rows:
        rows = f"a random sample of {rows}"
    if settings.n_clusters is not None:
        rows += f" in {_text.counted(settings.n_clusters, 'cluster')}"
    response = the_response(first)
    if len(first.outputs) > 1:
        outputs = "outputs" if context.scale == "prediction" else "classes"
        response += f" for each of {len(first.outputs):,} {outputs}"
    yield (
        f"We described the model, {context.words.model or review.model}, by the accumulated local "
        f"effects (ALE; {_CITATION}) of {_text.counted(len(review.curves), 'feature')} on "
        f"{response}, estimated on {rows}."
    )
    if context.folds is not None:
        yield f"They were averaged over the {context.folds.n_folds} models of a cross-validation."
    if context.link == "log":
        yield "They were computed on the log scale, and are shown as ratios."
    if context.link == "logit":
        yield "They were computed in log odds, and are shown as odds ratios."
    if settings.n_sampled is not None:
        yield f"The grids and R² came from a sample of at most {settings.n_sampled:,} of the rows."


def _bins(review: ExplanationData) -> Iterator[str]:
    settings = review.settings
    n_bins = [len(curve.counts) for curve in review.curves if curve.kind == "continuous"]
    if not n_bins:
        return
    amount = " to ".join(f"{n:,}" for n in sorted({min(n_bins), max(n_bins)}))
    bins = f"{amount} {'bin' if amount == '1' else 'bins'}"
    if settings.min_bin_points:
        bins += f" of at least {settings.min_bin_points:,} rows"
    low, high = settings.percentiles
    if settings.has_grid_points and settings.has_given_edges is not False:
        yield f"Continuous features were divided into {bins}."
    elif low > 0 or high < 100:
        yield (
            f"Continuous features were divided at quantiles into {bins} between about percentiles "
            f"{low:g} and {high:g}, with further bins for the rows beyond."
        )
    else:
        yield f"Continuous features were divided at quantiles into {bins}."


def _levels(review: ExplanationData) -> Iterator[str]:
    unordered = [curve for curve in review.curves if not curve.details.margin.is_ordered]
    chains = {curve.details.is_chain for curve in unordered if len(curve.grid) > 2}
    if True in chains:
        yield "Levels without an order were put in one chain by the similarity of their rows."
    if False in chains:
        yield (
            "For levels without an order we departed from the original method: each row was moved "
            "to levels whose rows resemble those of its own, and the steps were joined by least "
            "squares."
        )
    if any(curve.n_missing for curve in review.curves):
        yield "Missing values were given an effect of their own."


def _ties(review: ExplanationData) -> Iterator[str]:
    def listed(columns: Iterable[str]) -> str:
        return _text.listed(list(map(review.context.words.column, columns)), _MOST_NAMES)

    kept = [tie for tie in review.ties or () if tie.is_applied]
    if dummies := [str(tie.feature) for tie in kept if tie.kind == "dummies"]:
        yield f"The dummies of {listed(dummies)} were treated as levels."
    if others := [f"({listed(tie.columns)})" for tie in kept if tie.kind != "dummies"]:
        sets = _text.listed(others, _MOST_NAMES)
        yield f"Columns that are tied to each other were moved together {sets}."
    if any(tie.kind == "shares" for tie in kept):
        yield "Raising one share lowered the others, so the curves of shares do not add up."
    if review.moved_alone or (review.ties is None and len(review.curves) > 1):
        which = "Other columns" if kept else "Columns"
        yield f"{which} were moved one at a time, regardless of any ties between them."


def _centring(review: ExplanationData) -> Iterator[str]:
    references = []
    for curve in review.curves:
        if curve.details.reference is not None:
            (value,) = names.grid_names(curve, [curve.details.reference])
            references.append(f"{review.context.words.column(curve.feature)} = {value}")
    if references:
        yield f"Effects are relative to {_text.listed(references, len(references))}."
    if len(references) < len(review.curves):
        subject = "Other effects" if references else "Effects"
        how = ", taken at the bins' midpoints" if review.settings.centering == "midpoint" else ""
        yield f"{subject} are centred on their mean{how}."
    yield "A feature's importance is the standard deviation of its effect over the rows."


def _further_effects(review: ExplanationData) -> Iterator[str]:
    settings = review.settings
    if review.surfaces:
        pairs = _text.counted(len(review.surfaces), "pair")
        chosen = "chosen from the data" if settings.has_pair_search else "that we specified"
        yield f"Second-order effects were computed for {pairs} {chosen}."
    if settings.by is not None:
        by = review.context.words.column(settings.by)
        yield f"Curves were also computed within each group of {by}."
    if settings.has_regions:
        yield "An exploratory search looked for subgroups in which a curve has another shape."
    if review.curves[0].pdp is not None:
        yield "Partial dependence was computed on the same grids, for comparison."
    if review.observed_overall is not None:
        predictions = "mean predictions"
        if review.context.is_out_of_fold:
            predictions = "out-of-fold predictions"
        elif review.context.folds is not None:
            predictions = "the mean model's predictions, which were not out-of-fold,"
        scope = ""
        if tested := review.tested_share:
            amount = names.amount_name(review.curves[0])
            scope = f", on only the tested {_text.percent(tested)} of the {amount}"
        yield f"Observed means were compared with {predictions} along each feature{scope}."


def bands(review: ExplanationData) -> Iterator[str]:
    """Say what the bands and p-values are, or why refits or folds gave none."""
    settings, context = review.settings, review.context
    if context.no_band_note:
        yield f"No intervals are given, because {context.why_no_band}."
    if context.no_band_note or not settings.uncertainty:
        return
    subject = f"Bands are {100 * settings.confidence_level:g}% {settings.band} intervals"
    units = "clusters" if settings.clusters else "rows"
    if context.folds is not None and settings.uncertainty == "folds":
        n_independent = min(context.folds.n_folds, settings.n_clusters or context.folds.n_folds)
        held_out = ", which held out whole clusters" if settings.clusters else ""
        yield (
            f"{subject} from a jackknife over the folds{held_out}, using Student's t with "
            f"{_text.counted(n_independent - 1, 'degree')} of freedom; they include the error of "
            "learning the model, but not a bias that all folds share."
        )
    elif settings.uncertainty == "refit":
        # Files of version 1 have no p-values, and their refits never took halves.
        may_halve = settings.clusters or review.n_rows >= FEWEST_ROWS_TO_HALVE
        are_halves = may_halve and review.curves[0].p_value is not None
        samples = "random halves" if are_halves else "bootstrap samples"
        yield (
            f"{subject} from {settings.n_bootstraps:,} refits of the model on {samples} of the "
            f"{units}; they include the error of learning it, but not a bias that all refits share."
        )
    else:
        yield (
            f"{subject} from {settings.n_bootstraps:,} Poisson bootstrap samples of the {units}, "
            "with the model held fixed; they leave out the error of learning it."
        )
    if review.curves[0].p_value is not None and settings.n_bootstraps:
        yield (
            "P-values test a flat curve against the spread of the refits, cannot fall below "
            f"1/{settings.n_bootstraps + 1}, and are not adjusted for the number of features."
        )


def _software(review: ExplanationData) -> Iterator[str]:
    settings = review.settings
    version = f" {settings.version}" if settings.version else ""
    has_seed = isinstance(settings.random_state, int)
    seed = f", with the random seed {settings.random_state}" if has_seed else ""
    yield f"We used the Python package hidimstat_ale{version}{seed}."

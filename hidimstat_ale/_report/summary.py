"""Choose what a report says, and fill in its template."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hidimstat_ale._plot import svg
from hidimstat_ale._plot.grid import Item
from hidimstat_ale._plot.importance import MAX_FEATURES
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import Curve, Surface, beyond_rounding
from hidimstat_ale._results.review import Review

_SURFACES_DRAWN = 6
_PDP_DISAGREES = 0.1  # as a share of the feature's importance
_PDP_MATTERS = 0.01  # as a share of the greatest importance


def render_report(review: Review, *, as_page: bool) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": wording.number, "count": wording.count}
    template = environment.get_template("page.html" if as_page else "report.html")
    return template.render(_summarise(review))


def _summarise(review: Review) -> dict[str, Any]:
    first = review.curves[0]
    features = [_feature(curve) for curve in review.curves]
    pairs = [_pair(surface) for surface in review.surfaces]
    strongest = features[0]["importance"]
    drawn = [s for s, pair in zip(review.surfaces, pairs, strict=True) if pair["strength"]]
    drawn = drawn[:_SURFACES_DRAWN]
    disagreements = [
        feature
        for feature in features
        if feature["gap"] > max(_PDP_DISAGREES * feature["importance"], _PDP_MATTERS * strongest)
    ]
    outputs = [wording.response_name(first, at) for at in range(len(first.outputs))]
    return {
        "review": review,
        "response": wording.response_name(first),
        "outputs": list(
            zip(outputs, first.mean_prediction, review.r2_main, review.r2_pairs, strict=True)
        ),
        "features": features,
        "strongest": strongest or 1,
        "n_drawn": MAX_FEATURES,
        "curve_figures": svg.render([Item(curve) for curve in review.curves[:MAX_FEATURES]]),
        "pairs": pairs,
        "surface_figures": svg.render([Item(s, int(s.strength.argmax())) for s in drawn]),
        "has_missing": any(curve.n_missing for curve in review.curves),
        "has_pdp": first.pdp is not None,
        "disagreements": sorted(disagreements, key=lambda feature: -feature["gap"]),
        "percent": f"{100 * review.settings.confidence_level:g}%",
    }


def _feature(curve: Curve) -> dict[str, Any]:
    return {
        "name": curve.feature,
        "n_missing": curve.n_missing,
        "importance": beyond_rounding(curve.importance, curve),
        "gap": 0.0
        if curve.details.pdp_gap is None
        else beyond_rounding(curve.details.pdp_gap, curve),
    }


def _pair(surface: Surface) -> dict[str, Any]:
    strength = beyond_rounding(surface.strength, surface)
    return {"name": " × ".join(surface.features), "strength": strength}

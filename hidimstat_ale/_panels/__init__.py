"""Results as tables, one for each panel of a figure. Nothing here knows matplotlib."""

from hidimstat_ale._panels.curves import (
    choose_baseline,
    compared_panel,
    effect_panel,
    scorecard_panel,
)
from hidimstat_ale._panels.means import compared_observed_panel, observed_panel
from hidimstat_ale._panels.surfaces import surface_mesh
from hidimstat_ale._panels.tables import Mesh, Panel, Room, Scale, View

__all__ = [
    "Mesh",
    "Panel",
    "Room",
    "Scale",
    "View",
    "choose_baseline",
    "compared_observed_panel",
    "compared_panel",
    "effect_panel",
    "observed_panel",
    "scorecard_panel",
    "surface_mesh",
]

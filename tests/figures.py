"""Read what a figure shows from its artists."""

from itertools import combinations

import numpy as np
from matplotlib.collections import QuadMesh
from matplotlib.text import Text


def texts(artist):
    artist.figure.canvas.draw()
    return [text.get_text() for text in artist.findobj(Text) if text.get_visible()]


def legends(figure):
    found = [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]
    return [[text.get_text() for text in legend.get_texts()] for legend in found]


def mesh_of(ax):
    return next(each for each in ax.collections if isinstance(each, QuadMesh))


def lines_by_label(ax):
    return {line.get_label(): line for line in ax.lines}


def names_along(axis):
    """Map each tick label, on one line, to its position."""
    labels = [" ".join(label.get_text().split()) for label in axis.get_ticklabels()]
    return dict(zip(labels, axis.get_ticklocs(), strict=True))


def at_levels(ax, line):
    """Map the names along the x axis to a line's values there."""
    values = dict(line.get_xydata())
    return {name: values[x] for name, x in names_along(ax.xaxis).items() if x in values}


def histograms(strip):
    return [patch.get_data() for patch in strip.patches if patch.get_visible()]


def shown_labels(axis):
    """List the tick labels that are drawn, with the major ones first."""
    low, high = sorted(axis.get_view_interval())
    slack = 1e-9 * (high - low)
    ticks = [*axis.get_major_ticks(), *axis.get_minor_ticks()]
    in_view = [tick for tick in ticks if low - slack <= tick.get_loc() <= high + slack]
    labels = [label for tick in in_view for label in (tick.label1, tick.label2)]
    return [label for label in labels if label.get_visible() and label.get_text()]


def label_faults(figure):
    """Describe each tick label or count that overlaps another or leaves the figure."""
    figure.canvas.draw()
    labels = []
    for ax in [each for parent in figure.axes for each in (parent, *parent.child_axes)]:
        if ax.axison and ax.get_visible():
            labels += shown_labels(ax.xaxis) + shown_labels(ax.yaxis)
        labels += [
            text for text in ax.texts if text.get_visible() and not ax.axison
        ]  # counts, and "missing"
    boxes = [(label.get_text(), label.get_window_extent().padded(-0.5)) for label in labels]
    faults = [
        f"{one!r} overlaps {other!r}"
        for (one, box), (other, other_box) in combinations(boxes, 2)
        if box.overlaps(other_box)
    ]
    size = np.array(figure.bbox.size)
    return faults + [
        f"{text!r} is clipped"
        for text, box in boxes
        if (box.min < 0).any() or (box.max > size).any()
    ]

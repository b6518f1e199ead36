"""Time and weigh a piece of work, and write the rows of the table."""

import statistics
import time
import tracemalloc

HEADING = "| Work | Its cost | Compared with | Its cost | Ratio | Target |\n" + "|---" * 6 + "|"
SECONDS, MEGABYTES, ROWS = "{:.2f} s".format, "{:,.0f} MB".format, "{:,} rows".format


def seconds(task):
    start = time.perf_counter()
    task()
    return time.perf_counter() - start


def medians(tasks, repeats, once=()):
    """Time the tasks in turns, so that a slow spell of the machine falls on all of them.

    Those named in ``once`` take long enough to be steady. They run once, among the turns.
    """
    times = {name: [] for name in tasks}
    for turn in range(repeats):
        for name, task in tasks.items():
            if name not in once or list(once).index(name) % repeats == turn:
                times[name].append(seconds(task))
    return {name: statistics.median(each) for name, each in times.items()}


def peak_megabytes(task):
    """Measure the most memory that Python, NumPy and numba hold beyond what they held before."""
    tracemalloc.start()
    task()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def faster(work, ours, beside, theirs, at_least=None):
    """Write a row that says how many times faster we are."""
    ratio = theirs / ours
    target = at_least and _judged(f"at least {at_least}x", ratio >= at_least)
    return row(work, SECONDS(ours), beside, SECONDS(theirs), f"{ratio:.2f}x faster", target or "")


def cost(work, ours, beside, theirs, at_most=None, unit=SECONDS):
    """Write a row that gives our cost as a multiple of another."""
    ratio = ours / theirs
    target = at_most and _judged(f"at most {at_most}x", ratio <= at_most)
    return row(work, unit(ours), beside, unit(theirs), f"{ratio:.2f}x the cost", target or "")


def row(*cells):
    return f"| {' | '.join(cells)} |"


def _judged(target, is_met):
    return target if is_met else f"{target}, **not met**"

"""Time and weigh a piece of work, and print tables."""

import statistics
import time
import tracemalloc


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


def heading(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def at_least(ratio, target):
    """Write a ratio beside its target."""
    return _judged(f"{ratio:.1f}x", f"at least {target}x", ratio >= target)


def at_most(ratio, target):
    return _judged(f"{ratio:.2f}x", f"at most {target}x", ratio <= target)


def _judged(ratio, target, is_met):
    return ratio, target if is_met else f"{target}, **not met**"

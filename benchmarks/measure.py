"""Time, count and weigh a piece of work, and print tables."""

import statistics
import time
import tracemalloc
from unittest import mock


def medians(tasks, repeats):
    """Time the tasks in turns, so that a slow spell of the machine falls on all of them."""
    seconds = {name: [] for name in tasks}
    for _ in range(repeats):
        for name, task in tasks.items():
            start = time.perf_counter()
            task()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in seconds.items()}


def peak_megabytes(task):
    """Measure the most memory that Python, NumPy and numba hold beyond what they held before."""
    tracemalloc.start()
    task()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def rows_and_memory(model, task):
    """Run a task once, counting the rows it sends to the model. This also warms it up."""
    sizes, predict = [], type(model).predict

    def counting(self, X, *args, **kwargs):
        sizes.append(len(X))
        return predict.__get__(self, type(self))(X, *args, **kwargs)

    with mock.patch.object(type(model), "predict", counting):
        megabytes = peak_megabytes(task)
    return sum(sizes), megabytes


def heading(title, *columns):
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def at_least(ratio, target):
    return f"{ratio:.1f}x", f"{target}x" + ("" if ratio >= target else " **missed**")


def at_most(ratio, target):
    return f"{ratio:.2f}x", f"{target}x" + ("" if ratio <= target else " **missed**")

"""Plot and write a report with the installed package, in the current folder."""

import sys
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestRegressor

from hidimstat_ale import ALE

package = files("hidimstat_ale")
assert Path(str(package)).is_relative_to(sys.prefix), package
assert (package / "py.typed").is_file()
assert not find_spec("dask")

X, y = load_diabetes(return_X_y=True, as_frame=True)
ale = ALE(RandomForestRegressor(5, random_state=0).fit(X, y))
ale.plot(X, "bmi")[1].figure.savefig("bmi.png")
ale.explain(X, ["bmi", "sex"]).to_html("report.html")
assert "<svg" in Path("report.html").read_text(encoding="utf-8")
assert ale.compute(X, "bmi", engine="trees", progress=False).engine == "trees"

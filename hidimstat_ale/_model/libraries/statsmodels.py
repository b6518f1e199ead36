"""The results of a fit by statsmodels, whole or after ``remove_data``.

A formula finds its own columns by name. Any other fit takes them by position, unchecked.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from hidimstat_ale._model.libraries.base import Adapter, real_names


class Statsmodels(Adapter):
    ignores_names = True

    def __init__(self, model: Any) -> None:
        if not (hasattr(model, "model") and hasattr(model, "params")):
            raise TypeError(
                f"estimator must be the results of statsmodels' fit(), got {type(model).__name__}. "
                "For anything else, pass a function of X."
            )
        super().__init__(model)
        self._design = model.model  # the data and the formula
        self._formula = getattr(self._design, "formula", None)
        self.predicts_probabilities = self._is_a("MNLogit", "OrderedModel")
        was_on_arrays = type(self._design.data).__name__ == "ModelData"
        self._had_names = self._formula is None and not was_on_arrays

    def _is_a(self, *names: str) -> bool:
        return any(kind.__name__ in names for kind in type(self._design).__mro__)

    def has_lost_names(self) -> bool:
        """``remove_data`` keeps the names only if something has read them, as ``summary`` does."""
        return self._had_names and self._design.exog_names is None

    def names(self) -> list[str] | None:
        if not self._had_names:
            return None
        # Only this tells a frame's own "x1" from the one that an array is given.
        given = getattr(self._design.data, "orig_exog", None)
        if given is not None:
            return real_names(getattr(given, "columns", None))
        return real_names((self._design.exog_names or [])[: self.width()])

    def width(self) -> int | None:
        if self._formula is not None:
            return None
        if self._design.exog is not None:
            return int(self._design.exog.shape[1])
        n_others = getattr(self._design, "k_extra", 0)  # such as a dispersion, or thresholds
        return len(self.model.params) - int(n_others)

    def constants(self) -> dict[int, float]:
        at = getattr(self._design.data, "const_idx", None)
        if self._formula is not None or at is None:
            return {}
        exog = self._design.exog
        column = np.ones(1) if exog is None else exog[:, at]
        return {int(at): float(column[0])} if np.ptp(column) == 0 else {}

    def unread(self, labels: Sequence[Any]) -> set[int]:
        if not isinstance(self._formula, str):
            return set()
        terms = self._formula.partition("~")[2]
        if re.search(r"(?<![\w)\]])\.(?!\w)", terms):  # a lone dot stands for all columns
            return set()
        patterns = (rf"(?<!\w){re.escape(str(label))}(?!\w)" for label in labels)
        return {at for at, pattern in enumerate(patterns) if not re.search(pattern, terms)}

    def categories_among(self, labels: Sequence[Any]) -> set[int]:
        """Find ``C(store)``, ``C(store, Sum)``, and names in ``Q("...")`` or in backticks."""
        name = r"""(\w+)|`(.+?)`|Q\(\s*["'](.+?)["']\s*\)"""
        found = re.findall(rf"\bC\(\s*(?:{name})\s*[,)]", str(self._formula))
        declared = {"".join(spellings) for spellings in found}
        return {at for at, label in enumerate(labels) if label in declared}

    def call(self, method: str, batch: Any) -> Any:
        if self._is_a("GeneralizedPoisson", "NegativeBinomialP"):
            # These would give new rows the exposures and offsets of the training rows.
            return self.model.predict(batch, exposure=1.0, offset=0.0)
        return super().call(method, batch)

    def classes(self) -> Any:
        if self._is_a("OrderedModel"):
            grades = np.asarray(self._design.labels)
            are_whole = grades.dtype.kind == "f" and (grades % 1 == 0).all()  # from a formula
            return grades.astype(int) if are_whole else grades
        if not self._is_a("MNLogit"):
            return None
        # It has no public list of them, and keeps them as text.
        labels = [str(label) for label in self._design._ynames_map.values()]
        are_whole = all(re.fullmatch(r"0|-?[1-9][0-9]*", label) for label in labels)
        return list(map(int, labels)) if are_whole else labels

    def quantile(self) -> float | None:
        return getattr(self.model, "q", None)

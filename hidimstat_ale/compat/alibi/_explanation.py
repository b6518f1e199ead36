"""alibi's result: two dicts, whose keys are also attributes."""

import json
from typing import Any, Self

import numpy as np

_PER_FEATURE = ("feature_values", "ale_values", "ale0", "feature_deciles")


class Explanation:
    """The result of :meth:`ALE.explain`. The keys of both dicts are also attributes.

    Parameters
    ----------
    meta : dict
        ``name``, ``type``, ``explanations``, ``params`` and ``version``.
    data : dict
        Lists with an entry for each feature: ``feature_values`` (m,), ``ale_values``
        (m, n_targets), ``ale0`` (n_targets,), the constant that centring subtracted, and
        ``feature_deciles`` (11,). Also the arrays ``feature_names`` and ``target_names``, and
        ``constant_value``, the mean of all predictions.
    """

    def __init__(self, meta: dict[str, Any], data: dict[str, Any]) -> None:
        self.meta = meta
        self.data = data

    def __getattr__(self, name: str) -> Any:
        for part in ("data", "meta"):
            if name in vars(self).get(part, ()):
                return vars(self)[part][name]
        raise AttributeError(f"Explanation has no attribute {name!r}.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.meta, *self.data]

    def __repr__(self) -> str:
        return f"Explanation({len(self.feature_names)} features, {len(self.target_names)} targets)"

    def to_json(self) -> str:
        """Write both dicts as JSON.

        Returns
        -------
        str
            An object with the keys ``meta`` and ``data``.
        """
        parts = {"meta": self.meta, "data": self.data}
        return json.dumps(parts, default=lambda array: array.tolist(), allow_nan=False)

    @classmethod
    def from_json(cls, jsonrepr: str) -> Self:
        """Load what :meth:`to_json` wrote.

        Parameters
        ----------
        jsonrepr : str
            The JSON text.

        Returns
        -------
        Explanation
            With its arrays restored.
        """
        try:
            saved = json.loads(jsonrepr)
            data = saved["data"]
            data |= {
                key: [np.array(each, dtype=float) for each in data[key]] for key in _PER_FEATURE
            }
            data |= {key: np.array(data[key]) for key in ("feature_names", "target_names")}
            data["constant_value"] = float(data["constant_value"])
            entries = (data[key] for key in ("feature_names", *_PER_FEATURE))
            for name, grid, values, *_ in zip(*entries, strict=True):
                if values.shape != (len(grid), len(data["target_names"])):
                    raise ValueError(f"the values of {name} do not fit their grid")
            return cls(dict(saved["meta"]), data)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"This is not a saved Explanation, or it is damaged: {error!r}."
            ) from error

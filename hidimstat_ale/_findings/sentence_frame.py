"""A DataFrame of sentences, which pandas would cut at 50 letters."""

import textwrap

import pandas as pd

_WIDTH = 100


class SentenceFrame(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame that shows its ``message`` column whole."""

    @property
    def _constructor(self) -> type["SentenceFrame"]:
        return SentenceFrame

    def __repr__(self) -> str:
        if self.empty or list(self.columns).count("message") != 1:
            return str(super().__repr__())
        wrapper = textwrap.TextWrapper(_WIDTH - 4, break_long_words=False, break_on_hyphens=False)
        lines = []
        others = self.drop(columns="message").itertuples(name=None)
        for entries, message in zip(others, self["message"], strict=True):
            lines.append("  ".join(map(_written, entries)).rstrip())
            lines += [f"    {line}" for line in wrapper.wrap(str(message))]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        # Jupyter would take the text between two dollar signs for a formula.
        return str(self.to_html(classes=["tex2jax_ignore", "mathjax_ignore"]))


def _written(entry: object) -> str:
    return ", ".join(map(str, entry)) if isinstance(entry, tuple) else str(entry)

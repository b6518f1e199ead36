"""Break text into lines by counting letters. No text is ever measured."""

import re
import textwrap
from unicodedata import east_asian_width

LETTER = 0.58  # its usual width, in units of the type's size
LINE = 1.2  # its height, likewise


def n_letters(text: str) -> int:
    """Count the letters of the longest line. A Chinese or Japanese one is as wide as two."""
    lines = text.split("\n")
    return max(len(line) + sum(east_asian_width(each) in "WF" for each in line) for line in lines)


def n_lines(text: str) -> int:
    return 1 + text.count("\n")


def words_of(text: str) -> list[str]:
    """Split after spaces, and after the marks that stand for spaces in the names of columns."""
    return re.findall(r".+?(?:\s+|(?<=\w\w)[_/-](?=\w)|$)", text, flags=re.DOTALL)


def wrap(text: str, letters: float) -> str:
    """Fill lines of so many letters. A word is broken only if it is far too long for one."""
    lines = [""]
    for word in words_of(text):
        parts = [word]
        if n_letters(word) > max(1.5 * letters, 16):
            parts = textwrap.wrap(word, max(int(letters * len(word) / n_letters(word)), 4))
        for part in parts:
            is_full = lines[-1].endswith("\n") or n_letters(lines[-1] + part.rstrip()) > letters
            if is_full and lines[-1]:
                lines.append("")
            lines[-1] += part
    return "\n".join(line.rstrip() for line in lines)

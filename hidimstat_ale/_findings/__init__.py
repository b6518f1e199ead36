"""What a careful analyst would point out in a review: results in, sentences out."""

from hidimstat_ale._findings.kinds import KINDS, find
from hidimstat_ale._findings.main_effects import describe
from hidimstat_ale._findings.phrases import Finding

__all__ = ["KINDS", "Finding", "describe", "find"]

"""What a comparison or a check of accuracy concludes."""

from collections.abc import Iterable
from enum import StrEnum


class Verdict(StrEnum):
    """From the one that weighs least in a summary to the one that weighs most."""

    UNCHANGED = "unchanged"
    IMPROVED = "improved"
    INCONCLUSIVE = "inconclusive"
    REGRESSED = "regressed"

    @staticmethod
    def overall(verdicts: Iterable["Verdict"]) -> "Verdict":
        return max(verdicts, key=list(Verdict).index, default=Verdict.INCONCLUSIVE)

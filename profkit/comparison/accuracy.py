"""The checks of accuracy that two sides were given, as a section of their comparison."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from profkit.comparison import tflite
from profkit.comparison.rules import Policy
from profkit.comparison.section import Section
from profkit.model.profile import Notice
from profkit.model.verdict import Verdict

if TYPE_CHECKING:
    from profkit.accuracy.result import Accuracy


def accuracy_section(
    references: Sequence["Accuracy | None"], new: "Accuracy", policy: Policy
) -> Section:
    """The new side has to pass; but the tflite policy only warns if the others failed too."""
    from profkit.accuracy.summary import notices, sentences, tables

    verdict, result, base = new.verdict, None, references[0]
    if verdict and policy is Policy.TFLITE:
        result = tflite.Result.worst(
            tflite.accuracy_result(each is None or each.passed, new.passed) for each in references
        )
        verdict = Verdict.REGRESSED if result is tflite.Result.FAIL else Verdict.UNCHANGED

    said, warnings = sentences(new), notices(new)
    if base and base.top1 is not None:
        said.append(f"The base's top-1 accuracy is {base.top1:.1%}.")
    if base and not base.passed:
        said.append(f"The base fails{'' if new.passed else ' too'}: {sentences(base)[0]}")
    if base and base.dataset and new.dataset and base.dataset.sha256 != new.dataset.sha256:
        message = "The two sides were given different datasets, so their accuracies do not compare."
        warnings.append(Notice("different-dataset", message))
    shown = tables(new, "New outputs") + (tables(base, "Base outputs") if base else [])
    data = {"verdict": verdict, "base": base and base.to_dict(), "new": new.to_dict()}
    return Section("accuracy", data, shown, verdict, result, result or new.word, said, warnings)

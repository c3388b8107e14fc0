"""The checks of accuracy that two sides were given, as a section of their comparison."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from profkit.comparison.policy import DefaultPolicy
from profkit.comparison.section import Ruling, Section
from profkit.profile.profile import Notice

if TYPE_CHECKING:
    from profkit.accuracy.result import Accuracy


def accuracy_section(
    references: Sequence["Accuracy | None"], new: "Accuracy", policy: DefaultPolicy
) -> Section:
    from profkit.accuracy.summary import notices, sentences, tables

    ruling, word, base = Ruling(), new.word, references[0]
    if new.gates:
        passed = [each is None or each.passed for each in references]
        ruling = policy.judge_accuracy(passed, new.passed)
        word = policy.grade(ruling) or word

    said, warnings = sentences(new), notices(new)
    if base and base.top1 is not None:
        said.append(f"The base's top-1 accuracy is {base.top1:.1%}.")
    if base and not base.passed:
        said.append(f"The base fails{'' if new.passed else ' too'}: {sentences(base)[0]}")
    if base and base.dataset and new.dataset and base.dataset.sha256 != new.dataset.sha256:
        message = "The two sides were given different datasets, so their accuracies do not compare."
        warnings.append(Notice("different-dataset", message))
    shown = tables(new, "New outputs") + (tables(base, "Base outputs") if base else [])
    data = {"verdict": ruling.verdict, "base": base and base.to_dict(), "new": new.to_dict()}
    return Section("accuracy", data, shown, ruling, word, said, warnings)

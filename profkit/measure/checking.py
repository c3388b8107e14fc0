"""Checking a recorded command's outputs, in a launch of their own that disturbs no timing."""

import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from profkit.accuracy.dataset import Dataset
from profkit.accuracy.judging import judge
from profkit.accuracy.outputs import Outputs, read_outputs
from profkit.accuracy.result import Accuracy
from profkit.accuracy.saved import save_check
from profkit.accuracy.tensors import Tensor
from profkit.accuracy.tolerances import Tolerances
from profkit.capture.device import last_line
from profkit.capture.options import Profiler, RecordOptions
from profkit.capture.staging import mentions
from profkit.errors import BenchmarkError, DeviceError, InputError, ProfkitError
from profkit.measure.options import CheckOptions
from profkit.measure.references import Eager, Model, Reference, open_reference, split_name
from profkit.measure.rounds import measure
from profkit.runs import remote
from profkit.runs.folder import STDERR, Run
from profkit.runtimes.models import names_runnable_model
from profkit.runtimes.registry import RUNTIMES
from profkit.tools.commands import failing_as
from profkit.tools.progress import Progress


@dataclass(frozen=True)
class Check:
    reference: Reference | None = None
    dataset: Dataset | None = None
    tolerances: Tolerances = Tolerances()  # noqa: RUF009 - it is frozen.
    against_first: bool = False  # Of several commands, the first is the others' reference.

    def validate(self, has_reference: bool) -> None:
        labelled = self.dataset and self.dataset.labels
        if self.tolerances.label_limits and not labelled:
            raise InputError("a limit on top-1 or top-5 accuracy needs a dataset with labels.")
        if self.tolerances.needs_reference and not has_reference:
            raise InputError("a tolerance needs a reference to hold the outputs to. Give one.")
        if self.dataset and not (labelled or has_reference):
            raise InputError(f"{self.dataset.name} has no labels, so it needs a reference.")


def open_check(
    asked: CheckOptions, progress: Progress, keywords: Collection[str] = ()
) -> Check | None:
    """A reference among `keywords` is one that the caller goes on to supply."""
    tolerances, reference = Tolerances.parse(asked.tolerance), None
    if not (asked.reference or asked.dataset or tolerances != Tolerances()):
        return None
    if asked.reference and asked.reference not in keywords:
        file, name = split_name(asked.reference)
        reference = open_reference(remote.fetch(file, progress=progress), name)
    check = Check(reference, Dataset.open(asked.dataset) if asked.dataset else None, tolerances)
    check.validate(has_reference=bool(asked.reference))
    return check


def check_runs(
    runs: Sequence[Run],
    commands: Sequence[Sequence[str]],
    check: Check,
    options: RecordOptions,
    libraries: Sequence[Path],
    progress: Progress,
) -> None:
    """Each run keeps its result."""
    once = replace(
        options,
        force=True,
        profiler=Profiler.NONE,
        perfetto_config=None,
        simpleperf=None,
        runtime_profiling=False,
        launches=0,
        cool_timeout=0,
    )
    with tempfile.TemporaryDirectory() as scratch:
        _Checker(check, once, libraries, Path(scratch), progress).check(runs, commands)


@dataclass
class _Checker:
    _check: Check
    _options: RecordOptions
    _libraries: Sequence[Path]
    _scratch: Path
    _progress: Progress

    def check(self, runs: Sequence[Run], commands: Sequence[Sequence[str]]) -> None:
        reference = self._check.reference
        for run, command in zip(runs, commands, strict=True):
            try:
                outputs = self._launch(command, run.path.name)
                accuracy = self._judge(reference, outputs, command)
            except ProfkitError as error:
                raise error.keeping(run.path, f"cannot check the accuracy: {error}") from error
            save_check(run, accuracy, outputs)
            if self._check.against_first:
                reference = reference or outputs

    def _judge(self, reference: Reference | None, new: Outputs, command: Sequence[str]) -> Accuracy:
        tolerances = self._check.tolerances
        if isinstance(reference, Model):
            reference = self._launch(_with_model(command, reference.path), reference.name)
        elif isinstance(reference, Eager):
            reference = self._compute(reference, new)
        elif reference is None:
            tolerances = Tolerances(limits=tolerances.label_limits)
        return judge(reference, new, tolerances, self._check.dataset)

    def _launch(self, command: Sequence[str], name: str) -> Outputs:
        """A runner is told what to do. Any other benchmark saves its outputs by itself."""
        self._progress.step(f"Getting the outputs of {name}")
        dataset, program = self._check.dataset, Path(command[0])
        runners = (runtime.runner for runtime in RUNTIMES if runtime.runner)
        if runner := next((each for each in runners if mentions(program, each.mark)), None):
            examples = dataset.pack(self._scratch) if dataset else []
            command = [*command, *runner.for_outputs(examples)]
        elif dataset:
            raise InputError("only profkit's own runners can be given a dataset.")
        subject = command, self._scratch / "run"
        (run,) = measure([subject], self._options, self._libraries, self._progress.quiet())
        if run.manifest.ending.interrupted:
            raise KeyboardInterrupt
        if run.manifest.device_error:
            raise DeviceError(run.manifest.device_error)
        if failure := run.manifest.ending.failure:
            raise BenchmarkError(f"{name} {failure}. {last_line(run.text(STDERR))}".strip())
        outputs = read_outputs(run.path, name=name)
        if not dataset:
            return outputs
        return Outputs(name, {key: _as_batch(each) for key, each in outputs.tensors.items()})

    def _compute(self, reference: Eager, new: Outputs) -> Outputs:
        self._progress.step(f"Getting the outputs of {reference.name}")
        dataset = self._check.dataset
        if not (dataset or new.inputs):
            raise InputError(f"the benchmark saved no input-0.npy to give to {reference.name}.")
        forward = reference.load()
        with failing_as(f"{reference.name} failed", "It must take what the model takes."):
            if dataset:
                columns = zip(*map(forward, dataset.examples()), strict=True)
                tensors = [_as_batch(np.stack(column)) for column in columns]
            else:
                tensors = forward(list(new.inputs.values()))
        return Outputs(reference.name, {f"output-{n}": each for n, each in enumerate(tensors)})


def _as_batch(stacked: Tensor) -> Tensor:
    """The outputs of N batches of one are those of one batch of N."""
    return stacked[:, 0] if stacked.ndim > 1 and stacked.shape[1] == 1 else stacked


def _with_model(command: Sequence[str], model: Path) -> list[str]:
    for place, word in enumerate(command):
        if names_runnable_model(word):
            flag = word[: word.index("=") + 1] if word.startswith("-") and "=" in word else ""
            return [*command[:place], f"{flag}{model}", *command[place + 1 :]]
    raise InputError(f"the command names no model for {model.name} to take the place of.")

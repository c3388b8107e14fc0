"""What a user can choose about the runner, and the command line that comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from profkit.errors import InputError

MAX_THREADS = 1024


@dataclass(frozen=True)
class RunnerOptions:
    """None leaves a choice to the runner; `profkit_executorch --help` has the defaults."""

    prebuilt: Path | None = None
    checkout: Path | None = None
    cmake_arguments: Sequence[str] = ()

    method: str | None = None
    inputs: Sequence[Path] = ()
    data: Sequence[Path] = ()
    seed: int | None = None
    warmup: int | None = None
    iterations: int | None = None
    min_time: float | None = None
    operators: bool = True
    save_outputs: bool = False

    def __post_init__(self) -> None:
        if self.prebuilt and (self.checkout or self.cmake_arguments):
            raise InputError("--runner is already built, so drop it, or --executorch and --cmake.")
        for path in filter(None, [self.prebuilt, *self.inputs, *self.data]):
            if not path.is_file():
                raise InputError(f"cannot read {path}: it is not a file.")

    def command(self, runner: Path, model: Path, threads: int | None = None) -> list[str]:
        flags = [
            ("method", self.method),
            *(("input", path) for path in self.inputs),
            *(("data", path) for path in self.data),
            ("seed", self.seed),
            ("threads", threads),
            ("warmup", self.warmup),
            ("iterations", self.iterations),
            ("min-time", self.min_time),
        ]
        switches = {"--no-operators": not self.operators, "--save-outputs": self.save_outputs}
        return [
            str(runner.absolute()),
            str(model.absolute() if str(model).startswith("-") else model),
            *(f"--{name}={value}" for name, value in flags if value is not None),
            *(switch for switch, on in switches.items() if on),
        ]


def check_model(path: Path) -> None:
    """Refuses at once what would otherwise fail after a build and a push."""
    try:
        with path.open("rb") as file:
            head = file.read(8)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from error
    if head[4:6] != b"ET":
        raise InputError(
            f"{path} is not an ExecuTorch program (.pte). Export the model with ExecuTorch, or run "
            "its own runtime's benchmark with `profkit record`."
        )


def thread_counts(values: Sequence[str]) -> list[int | None]:
    """From `--threads 1,2,4`. With none given, the one count is ExecuTorch's own choice."""
    counts = [item.strip() for value in values for item in value.split(",")]
    for count in counts:
        if not (count.isdecimal() and len(count) < 10 and 1 <= int(count) <= MAX_THREADS):
            raise InputError(
                f"--threads takes numbers from 1 to {MAX_THREADS}, such as 1,2,4, not {count!r}."
            )
    return [*dict.fromkeys(map(int, counts))] or [None]

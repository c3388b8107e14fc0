from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from profkit.capture.options import RecordOptions
from profkit.cli.accuracy import Checking, checking
from profkit.cli.groups import option_groups
from profkit.cli.options import Paths, Words, fetched, recording, viewing
from profkit.cli.publish import upload_failure_last
from profkit.microbench.options import RunnerOptions, check_model, thread_counts

if TYPE_CHECKING:
    from profkit.loading import LoadOptions
    from profkit.microbench.bench import Point
    from profkit.progress import Progress

Threads = Annotated[
    Words, Option(metavar="N[,N...]", help="Several make a sweep. Default: ExecuTorch's choice.")
]


def running(
    warmup: Annotated[
        int | None, Option(metavar="N", min=0, help="Inferences before measuring. Default: 3.")
    ] = None,
    iterations: Annotated[
        int | None, Option(metavar="N", min=1, help="Measure at least this many. Default: 10.")
    ] = None,
    min_time: Annotated[
        float | None,
        Option(metavar="SECONDS", min=0, help="And this long. Default: 2, or 0 with --iterations."),
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", min=0, help="For random inputs.")] = None,
    operators: Annotated[bool, Option(help="Time each operator, with the event tracer.")] = True,
    save_outputs: Annotated[
        bool, Option("--save-outputs", help="Keep the first inference's tensors in results/.")
    ] = False,
    prebuilt: Annotated[
        Path | None,
        Option("--runner", metavar="FILE", parser=fetched, help="A runner that is already built."),
    ] = None,
    executorch: Annotated[
        Path | None,
        Option(metavar="DIR", help="Build against this ExecuTorch checkout. Android needs one."),
    ] = None,
    cmake: Annotated[
        Words, Option(metavar="-DNAME=VALUE", help="An option for building the runner.")
    ] = None,
) -> RunnerOptions:
    return RunnerOptions(
        prebuilt=prebuilt,
        checkout=executorch,
        cmake_arguments=cmake or [],
        seed=seed,
        warmup=warmup,
        iterations=iterations,
        min_time=min_time,
        operators=operators,
        save_outputs=save_outputs,
    )


@option_groups(runner=running, accuracy=checking, options=recording, view=viewing)
def model(
    models: Annotated[
        list[Path], Argument(metavar="MODEL.pte...", parser=fetched, help="Several make a sweep.")
    ],
    runner: RunnerOptions,
    accuracy: Checking,
    options: RecordOptions,
    view: "LoadOptions",
    inputs: Annotated[
        Paths,
        Option(
            "--input",
            metavar="FILE.npy",
            parser=fetched,
            help="The next tensor input. Default: random.",
        ),
    ] = None,
    method: Annotated[str | None, Option(metavar="NAME", help="Default: forward.")] = None,
    data: Annotated[
        Paths, Option(metavar="FILE.ptd", parser=fetched, help="Weights outside the model.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Build the ExecuTorch runner for the device, and record a model with it.

    With --reference, outputs that are wrong exit with 1.

    \b
    Example:
      profkit model mv2-xnnpack.pte --reference mv2.pte -d local
    """
    from profkit.microbench.bench import Point

    for path in models:
        check_model(path)
    runner = replace(runner, method=method, inputs=inputs or [], data=data or [])
    counts, check = thread_counts(threads or []), accuracy.open()
    distinct = len({path.name for path in models}) == len(models)
    points = [
        Point(path, count, {"model": path.name if distinct else str(path)}, check=check)
        for path in dict.fromkeys(models)
        for count in counts
    ]
    record_points("", len(points), lambda progress: points, runner, options, view)


def record_points(
    title: str,
    count: int,
    make_points: Callable[["Progress"], list["Point"]],
    runner: RunnerOptions,
    options: RecordOptions,
    view: "LoadOptions",
) -> None:
    """One point is an ordinary run, and more are a sweep.

    Making the points may be slow, so it waits until the folder, device and runner prove sound.
    """
    from profkit.cli.console import show, shown_progress
    from profkit.cli.record import show_run
    from profkit.microbench.bench import Bench
    from profkit.microbench.sweep import PAGE, check_folder, run_sweep
    from profkit.output.tables import as_text
    from profkit.runs.folder import check_output
    from profkit.workflow import raise_for_ending

    (check_output if count == 1 else check_folder)(options.output, options.force)
    with shown_progress() as progress:
        bench = Bench(runner, options, view, progress)
        points = make_points(progress)
        if count == 1:
            run, report = bench.record(points[0])
        else:
            sweep = run_sweep(bench, title, points)
    with upload_failure_last([run] if count == 1 else sweep.runs):
        if count == 1:
            show_run(run, report)
            raise_for_ending(run)
            accurate = not report.accuracy or report.accuracy.passed
        else:
            show(f"\n{as_text({}, [sweep.table()], [])}\nChart: {sweep.folder / PAGE}\n")
            sweep.raise_for_failures()
            accurate = sweep.is_accurate
        if not accurate:
            raise Exit(1)

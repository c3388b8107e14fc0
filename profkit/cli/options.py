"""The options that several commands share. Each function is a group for `option_groups`."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from profkit.capture.options import (
    DEFAULT_CLOCK_PERCENT,
    DEFAULT_COOL_TIMEOUT,
    DEFAULT_EVENT,
    DEFAULT_FREQUENCY,
    DEFAULT_LOCK_TIMEOUT,
    DEFAULT_TIMEOUT,
    CallGraph,
    Profiler,
    RecordOptions,
)
from profkit.errors import InputError
from profkit.progress import Progress

if TYPE_CHECKING:
    from profkit.analysis.filters import Filters
    from profkit.loading import LoadOptions


def fetched(text: str) -> Path:
    """Parses each path that is only read, so that it may be a URL. A Path would mangle its `//`."""
    if "_PROFKIT_COMPLETE" in os.environ:  # A tab must start no download.
        return Path(text)
    from profkit.cli.console import shown_progress
    from profkit.runs.remote import fetch

    with shown_progress() if "://" in text else nullcontext(Progress()) as progress:
        return fetch(text, progress=progress)


Inputs = Annotated[
    list[Path],
    Argument(
        metavar="INPUT...",
        parser=fetched,
        help="Run folders or capture files; several make one profile.",
    ),
]
Serial = Annotated[
    str | None,
    Option(
        "--device",
        "-d",
        metavar="SERIAL",
        help="A phone's serial, or `local`. Default: ANDROID_SERIAL, else the only phone.",
    ),
]
StoreFolder = Annotated[
    Path | None,
    Option(
        "--store", metavar="DIR", help="The symbol store. Default: PROFKIT_STORE, else symbols/."
    ),
]
Words = list[str] | None
Paths = list[Path] | None


def recording(
    device: Serial = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="DIR", help="The run folder. Default: a new one in traces/."
        ),
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the run in --output.")] = False,
    push: Annotated[
        Paths,
        Option(
            metavar="PATH", parser=fetched, help="Another file or folder for the working folder."
        ),
    ] = None,
    env: Annotated[Words, Option(metavar="NAME=VALUE", help="Set a variable for it.")] = None,
    timeout: Annotated[
        float, Option(metavar="SECONDS", help="Stop the benchmark after this long; 0 never does.")
    ] = DEFAULT_TIMEOUT,
    profiler: Annotated[
        Profiler,
        Option(case_sensitive=False, help="`auto` is both, or samples alone without perfetto."),
    ] = Profiler.AUTO,
    event: Annotated[
        Words,
        Option("--event", "-e", metavar="NAME", help=f"What to sample. Default: {DEFAULT_EVENT}."),
    ] = None,
    frequency: Annotated[
        int, Option("--frequency", "-f", metavar="HZ", help="Samples a second, per thread.")
    ] = DEFAULT_FREQUENCY,
    call_graph: Annotated[
        CallGraph, Option(case_sensitive=False, help="`fp` is cheaper and needs frame pointers.")
    ] = CallGraph.DWARF,
    perfetto_config: Annotated[
        Path | None,
        Option(metavar="FILE", parser=fetched, help="A trace config in place of profkit's."),
    ] = None,
    simpleperf: Annotated[
        str | None, Option(metavar="FILE|ndk", help="Push this simpleperf and use it.")
    ] = None,
    runtime_profiling: Annotated[
        bool, Option(help="Turn on the operator profiling of a known runtime.")
    ] = True,
    label: Annotated[
        Words, Option(metavar="NAME=VALUE", help="Describe the run, for `profkit dashboard`.")
    ] = None,
    publish: Annotated[
        str | None, Option(metavar="URL", help="Upload the run here, as `profkit publish` does.")
    ] = None,
    cores: Annotated[
        str | None, Option(metavar="big|little|prime|4-7", help="Run only on these cores.")
    ] = None,
    launches: Annotated[
        int, Option(min=0, metavar="N", help="Also time N unprofiled launches of the process.")
    ] = 0,
    cool_below: Annotated[
        float | None,
        Option(metavar="CELSIUS", help="Wait for this before a launch. Default: 45 on a phone."),
    ] = None,
    cool_timeout: Annotated[
        float, Option(min=0, metavar="SECONDS", help="The longest wait for it to cool.")
    ] = DEFAULT_COOL_TIMEOUT,
    fixed_performance: Annotated[
        bool, Option("--fixed-performance", help="Use Android's fixed-performance mode.")
    ] = False,
    lock_clocks: Annotated[
        bool, Option("--lock-clocks", help="Hold the CPU and GPU clocks. Needs root.")
    ] = False,
    clock_percent: Annotated[
        int, Option(metavar="PERCENT", help="Where to hold them, of their maximum.")
    ] = DEFAULT_CLOCK_PERCENT,
    lock_timeout: Annotated[
        float, Option(min=0, metavar="SECONDS", help="The longest wait for another run to end.")
    ] = DEFAULT_LOCK_TIMEOUT,
) -> RecordOptions:
    return RecordOptions(
        device=device,
        output=output,
        force=force,
        push=push or [],
        env=pairs(env, "--env", "NAME=VALUE"),
        timeout=timeout,
        profiler=profiler,
        events=[name.strip() for names in event or [DEFAULT_EVENT] for name in names.split(",")],
        frequency=frequency,
        call_graph=call_graph,
        perfetto_config=perfetto_config,
        simpleperf=simpleperf,
        runtime_profiling=runtime_profiling,
        labels=pairs(label, "--label", "NAME=VALUE"),
        publish=publish,
        cores=cores,
        launches=launches,
        cool_below=cool_below,
        cool_timeout=cool_timeout,
        fixed_performance=fixed_performance,
        lock_clocks=lock_clocks,
        clock_percent=clock_percent,
        lock_timeout=lock_timeout,
    )


def viewing(
    symbols: Annotated[
        Paths,
        Option(
            "--symbols",
            "-s",
            metavar="PATH",
            parser=fetched,
            help="An unstripped ELF file, or a folder of them.",
        ),
    ] = None,
    store: StoreFolder = None,
    source: Annotated[bool, Option(help="Put hot functions' source and assembly in pages.")] = True,
    source_map: Annotated[
        Words, Option(metavar="OLD=NEW", help="Look for sources built in OLD under NEW.")
    ] = None,
    show_art_frames: Annotated[
        bool, Option("--show-art-frames", help="Keep the Android runtime's frames in app stacks.")
    ] = False,
) -> "LoadOptions":
    from profkit.loading import LoadOptions

    return LoadOptions(
        symbols=symbols or [],
        store=store,
        art_frames=show_art_frames,
        source=source,
        source_map=pairs(source_map, "--source-map", "OLD=NEW"),
    )


def filtering(
    thread: Annotated[Words, Option(metavar="TID|REGEX", help="Keep only these threads.")] = None,
    event: Annotated[
        Words, Option("--event", "-e", metavar="NAME", help="Keep only these events.")
    ] = None,
    start: Annotated[
        float | None, Option(metavar="SECONDS", help="Drop what came before this time.")
    ] = None,
    end: Annotated[
        float | None, Option(metavar="SECONDS", help="Drop what came after this time.")
    ] = None,
    focus: Annotated[
        str, Option(metavar="REGEX", help="Keep only stacks with a matching function or library.")
    ] = "",
    ignore: Annotated[str, Option(metavar="REGEX", help="Drop the stacks that have one.")] = "",
    hide: Annotated[str, Option(metavar="REGEX", help="Take matching frames out of stacks.")] = "",
    inlines: Annotated[bool, Option(help="Show inlined functions as frames.")] = True,
) -> "Filters":
    from profkit.analysis.filters import Filters

    return Filters(thread or [], event or [], start, end, focus, ignore, hide, inlines)


def pairs(words: Words, flag: str, form: str) -> dict[str, str]:
    for word in words or []:
        if "=" not in word:
            raise InputError(f"{flag} takes {form}, and {word!r} has no `=`.")
    return dict(word.split("=", 1) for word in words or [])

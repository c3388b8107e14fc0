"""Signs that a profile will mislead, each with its fix."""

import re
from typing import NamedTuple

import numpy as np

from profkit.profile.code import Binary, CodeKind
from profkit.profile.columns import ids, sum_by
from profkit.profile.profile import Profile
from profkit.profile.timeline import Event

FEW_SAMPLES = 100
_NOTABLE_SHARE = 0.01
_SHORT_STACK_SHARE = 0.1
_THREAD_ENTRY = re.compile(
    r"(\[linker\])?(_start(_main)?|main|__libc_(init|start_\w+)|_*clone3?|_*start_thread"
    r"|__pthread_start.*|thread_start|_dl_start\w*|__linker_init|ret_from_fork"
    r"|execute_native_thread_routine|.*::__thread_proxy.*)"
)
_C_LIBRARY = re.compile(r"(libc|libstdc\+\+|libpthread|ld-linux|ld-musl)[-.].*|linker(64)?")


class Unsymbolized(NamedTuple):
    binary: Binary
    weight: int  # Of the samples whose innermost frame is an unnamed address in it.


def unsymbolized(profile: Profile, event: Event) -> list[Unsymbolized]:
    """Every binary with an unnamed address on some stack, heaviest first."""
    weight = sum_by(profile.stacks.frame[event.stack], event.weight, len(profile.locations))
    totals: dict[Binary, int] = {}
    for place, own in zip(profile.locations, weight.tolist(), strict=True):
        if place.binary and not place.named:
            totals[place.binary] = totals.get(place.binary, 0) + own
    return sorted(map(Unsymbolized._make, totals.items()), key=lambda each: -each.weight)


def diagnose(profile: Profile) -> None:
    """Judges by the main event. Needs `charge_samples` to have run."""
    if not profile.one_clock and profile.events and len(profile.spans):
        profile.warn(
            "unrelated-clocks",
            "The inputs share no clock, so samples are matched to operators by name and not by "
            "time. Record with `profkit record`, or give simpleperf `--clockid boottime`.",
        )
    if not profile.events or not (event := profile.events[0]).weight.sum():
        return
    _check_symbols(profile, event)
    _check_stack_roots(profile, event)
    _check_sample_count(profile, event)


def _check_symbols(profile: Profile, event: Event) -> None:
    total = int(event.weight.sum())
    missing = unsymbolized(profile, event)
    unmapped = sum(weight for binary, weight in missing if binary.kind is CodeKind.UNMAPPED)
    if unmapped >= _NOTABLE_SHARE * total:
        profile.warn(
            "unmapped-code",
            f"{unmapped / total:.1%} of {event.name} is in code that no file backs, such as a "
            "JIT's output or a module loaded from memory. For IREE, give the .vmfb with --symbols; "
            "otherwise have the runtime load its code from a file.",
        )
    in_files = [each for each in missing if each.weight and each.binary.kind != CodeKind.UNMAPPED]
    if (share := sum(each.weight for each in in_files) / total) >= _NOTABLE_SHARE:
        files = ", ".join(_wanted(binary, weight / total) for binary, weight in in_files[:3])
        profile.warn(
            "missing-symbols",
            f"{share:.1%} of {event.name} is in functions without a name. To name them, give "
            f"--symbols the unstripped {files}.",
        )


def _wanted(binary: Binary, share: float) -> str:
    name = "vmlinux" if binary.path == "[kernel.kallsyms]" else binary.name
    return f"{name} ({share:.1%}{f', build id {binary.build_id}' if binary.build_id else ''})"


def _check_stack_roots(profile: Profile, event: Event) -> None:
    """A whole stack starts in the C library, at a thread's entry point, or in the kernel."""
    if any(notice.code in ("no-call-graph", "stacks-not-unwound") for notice in profile.warnings):
        return
    places, stacks = profile.locations, profile.stacks
    if not all(place.binary for place in places):
        return  # Formats that hold names alone may start anywhere.
    root = stacks.outermost(ids(range(len(places))))
    is_entry = np.array([bool(_THREAD_ENTRY.fullmatch(p.frames[0].function.name)) for p in places])
    starts_well = np.array([_may_start_a_stack(p.binary, p.named) for p in places if p.binary])
    whole = stacks.containing(is_entry) | starts_well[root] & (stacks.depths() > 1)
    # No option makes an unwinder find its way out of code that no file backs.
    hopeless = np.array(
        [p.binary is not None and p.binary.kind is CodeKind.UNMAPPED for p in places]
    )
    short = ~(whole | hopeless[root])[event.stack]
    if (share := event.weight[short].sum() / event.weight.sum()) < _SHORT_STACK_SHARE:
        return
    worst = places[sum_by(root[event.stack[short]], event.weight[short], len(places)).argmax()]
    profile.warn(
        "short-stacks",
        f"{share:.0%} of {event.name} has stacks that stop short of the thread's start, most often "
        f"at {worst.frames[0].function.name[:80]}. Self times are right, but callers' totals are "
        "too low. Use --call-graph dwarf and build with -funwind-tables, or --call-graph fp and "
        "-fno-omit-frame-pointer. Assembly kernels often allow neither.",
    )


def _may_start_a_stack(binary: Binary, named: bool) -> bool:
    """A stripped C library hides the names of its entry points."""
    return binary.kind is CodeKind.KERNEL or (not named and bool(_C_LIBRARY.fullmatch(binary.name)))


def _check_sample_count(profile: Profile, event: Event) -> None:
    count = len(event) if event.measured is None else int(event.measured.sum())
    if count < FEW_SAMPLES and event.time is not None:
        where = "" if count == len(event) else " inside measured inferences"
        profile.warn(
            "few-samples",
            f"With only {count} sample{'s' * (count != 1)}{where}, shares are rough. Run more "
            "iterations, or raise --frequency.",
        )

"""The scheduler's counters that `supervise.sh` notes during a launch."""

import re
from functools import reduce
from operator import or_

from profkit.profile.disturbance import Disturbance

# A thread's affinity mask, then its `schedstat`: nanoseconds on a core, and waiting for one.
_THREAD = re.compile(r"^thread ([0-9a-f,]+) (\d+) (\d+) \d+$", re.MULTILINE)
# The uptime, then the first line of /proc/stat, which sums all cores' ticks by what they did.
_MACHINE = re.compile(r"^(first|last) (\d+\.\d+) cpu +(\d+(?: \d+){7})", re.MULTILINE)
_IDLE, _IO_WAIT, _STEAL = 3, 4, 7
_SHORTEST = 0.15  # Seconds. Uptime counts hundredths, and a process begins with waits of its own.


def parse_usage(report: str, cores: int) -> Disturbance | None:
    """None for a launch too short to judge, or a kernel that keeps no such counters."""
    threads = _THREAD.findall(report)
    looks = {name: (float(time), ticks.split()) for name, time, ticks in _MACHINE.findall(report)}
    running = sum(int(ns) for _, ns, _ in threads) / 1e9
    if not running or len(looks) < 2:
        return None
    (began, before), (ended, after) = looks["first"], looks["last"]
    if ended - began < _SHORTEST:
        return None
    ticks = [max(int(now) - int(then), 0) for then, now in zip(before, after, strict=True)]
    worked = sum(ticks) - ticks[_IDLE] - ticks[_IO_WAIT] - ticks[_STEAL]
    allowed = reduce(or_, (int(mask.replace(",", ""), 16) for mask, _, _ in threads))
    busy = (ended - began) * cores * (worked + ticks[_STEAL]) / max(sum(ticks), 1)
    return Disturbance(
        seconds=round(ended - began, 2),
        cores=min(allowed.bit_count(), cores),  # A mask may hold cores that the device lacks.
        running=running,
        runnable=sum(int(ns) for _, _, ns in threads) / 1e9,
        stolen=round(running * ticks[_STEAL] / max(worked, 1), 3),
        others=round(max(busy - running, 0), 3),
    )

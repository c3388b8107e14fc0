"""What the kernel, the tracing service and the profiler say that they dropped."""

from collections import Counter

from profkit.profile.profile import Profile
from profkit.readers.perfetto.schema import Message, protos, text

_BIGGER_BUFFER = "Raise `buffers.size_kb` in the trace config, or record for a shorter time."
_BIGGER_KERNEL_BUFFER = "Raise `ftrace_config.buffer_size_kb`, or lower `drain_period_ms`."
_SLOWER_WRITER = "Write fewer events, or give the writer more shared memory."

_BUFFER_LOSSES = {
    "chunks_overwritten": ("Chunks overwritten when the ring buffer wrapped", _BIGGER_BUFFER),
    "chunks_discarded": ("Chunks discarded once the buffer was full", _BIGGER_BUFFER),
    "patches_failed": ("Packets left incomplete", _BIGGER_BUFFER),
    "trace_writer_packet_loss": ("Times that a writer dropped packets", _SLOWER_WRITER),
    "abi_violations": ("Malformed chunks from a writer", "Update the program's Perfetto SDK."),
}
KERNEL_EVENTS = ("Events that the kernel dropped", _BIGGER_KERNEL_BUFFER)
KERNEL_GAPS = ("Gaps in the kernel's events", _BIGGER_KERNEL_BUFFER)
WRITER_GAPS = ("Gaps in a writer's packets", _BIGGER_BUFFER)
ORPHANS = (
    "Packets skipped because what they refer to was lost",
    "Raise `buffers.size_kb`, or set `incremental_state_config.clear_period_ms`.",
)
_FLUSH = (
    "Final flushes that timed out, so that the end may be missing",
    "Raise `flush_timeout_ms`.",
)


class Losses:
    def __init__(self) -> None:
        self.counts = Counter[tuple[str, str]]()  # By what was lost, and the fix.
        self._dropped_at_start: dict[int, int] = {}
        self._setup_errors: dict[str, None] = {}

    def read_trace_stats(self, stats: Message) -> None:
        """Each report holds totals so far, so the last one stands."""
        for field, loss in _BUFFER_LOSSES.items():
            self.counts[loss] = sum(getattr(buffer, field) for buffer in stats.buffer_stats)
        self.counts[_FLUSH] = int(stats.final_flush_outcome == protos.TraceStats.FINAL_FLUSH_FAILED)

    def read_ftrace_stats(self, stats: Message) -> None:
        """The kernel's counts may include earlier traces, so only their growth matters."""
        dropped = {c.cpu: c.overrun + c.commit_overrun + c.dropped_events for c in stats.cpu_stats}
        if stats.phase == protos.FtraceStats.START_OF_TRACE:
            self._dropped_at_start = dropped
        else:
            start = self._dropped_at_start
            growth = (max(0, now - start.get(cpu, now)) for cpu, now in dropped.items())
            self.counts[KERNEL_EVENTS] = sum(growth)
        self._setup_errors |= dict.fromkeys(map(text, stats.failed_ftrace_events))

    def warn(self, profile: Profile) -> None:
        for (what, fix), count in self.counts.items():
            if count:
                profile.warn(
                    "trace-data-loss", f"The trace is incomplete. {what}: {count:,}. {fix}"
                )
        if self._setup_errors:
            profile.warn(
                "trace-setup",
                f"The device refused to trace {', '.join(self._setup_errors)}. "
                "These events may need root.",
            )

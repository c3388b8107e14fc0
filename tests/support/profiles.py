"""Small profiles written out by hand, and profiles turned back into something readable."""

from collections import Counter

from profkit.analysis.analyzed import Analysis
from profkit.analysis.attribution import charge_samples
from profkit.analysis.roles import assign_roles
from profkit.profile.code import Frame, Function, Location
from profkit.profile.columns import NONE, Interner, ids, ints
from profkit.profile.profile import Profile
from profkit.profile.stacks import StackTable
from profkit.profile.timeline import Event, SpanLabel, Spans, Thread


def make_profile(samples=(), spans=(), clock="boottime"):
    """`samples` are ("main;f;g", weight, tid, time); `spans` are (label, tid, start, duration).

    A frame is `name` or `name@binary`; a label is a SpanLabel or a name. An async span has no tid.
    """
    frames, labels, tids = Interner(), Interner(), Interner()
    profile = Profile(clock=clock)
    if samples:
        paths, weights, threads, times = zip(*samples, strict=True)
        profile.stacks, stack = StackTable.from_lists(
            [[frames[name] for name in path.split(";")] for path in paths]
        )
        thread = ids(tids[tid] for tid in threads)
        profile.events = [Event("cpu-clock", "ns", stack, thread, ints(weights), ints(times))]
    if spans:
        names, threads, starts, durations = zip(*spans, strict=True)
        profile.spans = Spans(
            ids(labels[SpanLabel(name) if isinstance(name, str) else name] for name in names),
            ids(NONE if tid is None else tids[tid] for tid in threads),
            ints(starts),
            ints(durations),
        )
    profile.locations = [Location(None, 0, (Frame(Function(*f.split("@"))),)) for f in frames]
    profile.labels = list(labels)
    profile.threads = [Thread(1, tid, f"thread-{tid}") for tid in tids]
    profile.check()
    return profile


def analyze(profile):
    assign_roles(profile)
    charge_samples(profile)
    return Analysis(profile)


def folded(profile, event=0):
    """{"main;f;g": weight}"""
    weights = Counter()
    samples = profile.events[event]
    for stack, weight in zip(samples.stack.tolist(), samples.weight.tolist(), strict=True):
        places = [profile.locations[frame] for frame in profile.stacks.path(stack)]
        weights[";".join(f.function.name for place in places for f in place.frames)] += weight
    return dict(weights)

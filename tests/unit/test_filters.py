import pytest

from profkit import Filters, InputError
from tests.support.profiles import analyze, folded, make_profile

SECOND = 10**9
SAMPLES = [
    ("main;run;gemm@libblas.so", 1, 1, 0),
    ("main;run;relu", 2, 1, SECOND),
    ("worker;gemm@libblas.so", 4, 2, 2 * SECOND),
]


@pytest.mark.parametrize(
    ("filters", "stacks"),
    [
        (Filters(threads=["2"]), {"worker;gemm": 4}),
        (Filters(threads=["^thread-1"]), {"main;run;gemm": 1, "main;run;relu": 2}),
        (Filters(start=0.5, end=1.5), {"main;run;relu": 2}),
        (Filters(focus="run", ignore="relu"), {"main;run;gemm": 1}),
        (Filters(focus="libblas.so"), {"main;run;gemm": 1, "worker;gemm": 4}),
        (Filters(hide="run|gemm|worker"), {"main": 1, "main;relu": 2, "[hidden]": 4}),
    ],
)
def test_each_filter(filters, stacks):
    profile = make_profile(SAMPLES)

    filters.apply(profile)

    profile.check()
    assert folded(profile) == stacks
    assert profile.about["Filters"]


def test_a_time_range_keeps_whole_inferences():
    spans = [(name, 1, n * SECOND, SECOND // 2) for n in range(4) for name in ("inference", "conv")]
    profile = analyze(make_profile(spans=spans)).profile

    Filters(start=0.25, end=2.75).apply(profile)

    assert analyze(profile).breakdown.inferences == 2


@pytest.mark.parametrize(
    ("filters", "advice"),
    [
        (Filters(threads=["render"]), r"thread-1 \(1\)"),
        (Filters(events=["cycles"]), "events: cpu-clock"),
        (Filters(focus="operator("), "backslash"),
        (Filters(start=2, end=1), "end must come after"),
    ],
)
def test_a_mistake_names_the_choices(filters, advice):
    with pytest.raises(InputError, match=advice):
        filters.apply(make_profile(SAMPLES))

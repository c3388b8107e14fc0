from hypothesis import given
from hypothesis import strategies as st

from profkit.analysis.spans import running_at, span_times
from profkit.profile.columns import NONE, ints
from profkit.profile.merge import merge
from profkit.profile.timeline import Role, SpanLabel
from tests.support.profiles import analyze, make_profile

MAIN, WORKER = 1, 2
TWO_INFERENCES = [
    ("warmup", MAIN, 0, 100),
    ("inference", MAIN, 0, 100),
    ("conv", MAIN, 0, 90),
    *(("inference", MAIN, start, 100) for start in (100, 300)),
    *(("conv", MAIN, start + 10, 50) for start in (100, 300)),
    *(("pack", MAIN, start + 20, 10) for start in (100, 300)),
    *(("relu", MAIN, start + 70, 25) for start in (100, 300)),
]


def rows(breakdown, *fields):
    return {op.label.name: tuple(getattr(op, f) for f in fields) for op in breakdown.operators}


def functions_by_operator(analysis):
    return {
        operator.label.name: {
            t.function.name: t.self for t in analysis.functions_in(operator) if t.self
        }
        for operator in analysis.breakdown.operators
    }


def test_nested_time_counts_once_warm_up_stands_apart_and_the_rows_add_up():
    breakdown = analyze(make_profile(spans=TWO_INFERENCES)).breakdown

    assert rows(breakdown, "calls", "total_ns", "self_ns", "warmup_ns") == {
        "conv": (2, 100, 80, 90),
        "relu": (2, 50, 50, 0),
        "pack": (2, 20, 20, 0),
    }
    assert (breakdown.inferences, breakdown.inference_ns, breakdown.remainder_ns) == (2, 200, 50)


def test_a_workers_sample_goes_to_the_operator_running_at_that_instant():
    samples = [
        ("gemm", 1, WORKER, 50),  # Warm-up.
        ("gemm", 2, WORKER, 115),
        ("copy", 4, MAIN, 125),
        ("gemm", 8, WORKER, 165),  # Between operators.
        ("max", 16, WORKER, 375),
    ]

    analysis = analyze(make_profile(samples, TWO_INFERENCES))

    assert functions_by_operator(analysis) == {
        "conv": {"gemm": 2},
        "pack": {"copy": 4},
        "relu": {"max": 16},
    }


def test_a_thread_with_inferences_of_its_own_is_no_worker():
    spans = [*TWO_INFERENCES, ("inference", WORKER, 100, 100)]

    analysis = analyze(make_profile([("other", 1, WORKER, 115)], spans))

    assert functions_by_operator(analysis)["conv"] == {}


def test_spinning_and_waiting_show_apart():
    stacks = {"main;gemm": 1, "main;sched_yield": 2, "main;pthread_cond_wait;syscall": 4}
    samples = [(stack, weight, WORKER, 115) for stack, weight in stacks.items()]

    breakdown = analyze(make_profile(samples, TWO_INFERENCES)).breakdown

    split = rows(breakdown, "weights", "spinning", "waiting")["conv"]
    assert [each["cpu-clock"] for each in split] == [7, 2, 4]


def test_nodes_of_a_type_are_summed():
    nodes = [SpanLabel(f"mm #{n}", Role.OPERATOR, "mm", flops=40) for n in range(2)]

    profile = make_profile(spans=[(nodes[0], MAIN, 0, 10), (nodes[1], MAIN, 10, 30)])

    (row,) = analyze(profile).breakdown.by_type()
    assert (row.label.name, row.calls, row.self_ns, row.gflops) == ("mm", 2, 40, 2.0)


def test_without_spans_operators_are_estimated_from_symbols():
    kernel = "torch::executor::native::addmm_out(executorch::runtime::KernelRuntimeContext&)"

    breakdown = analyze(make_profile([(f"main;{kernel};gemm", 7, MAIN, 0)])).breakdown

    (row,) = breakdown.operators
    assert (row.source, row.self_ns) == ("samples", 7)
    assert row.type.startswith("addmm")


def test_samples_on_the_monotonic_clock_are_moved_onto_the_traces():
    trace = make_profile(spans=TWO_INFERENCES)
    trace.clock_offsets["monotonic"] = 100

    merged = merge([make_profile([("gemm", 1, WORKER, 15)], clock="monotonic"), trace])

    assert functions_by_operator(analyze(merged))["conv"] == {"gemm": 1}


def test_samples_on_an_unrelated_clock_are_not_charged_by_time():
    samples = make_profile([("gemm", 1, WORKER, 115)], clock="")

    merged = merge([samples, make_profile(spans=TWO_INFERENCES)])

    assert not any(functions_by_operator(analyze(merged)).values())


def test_async_spans_are_summed_apart_and_do_not_nest():
    profile = make_profile(spans=[("a", MAIN, 0, 10), ("b", MAIN, 2, 3), ("a", None, 1, 20)])

    assert span_times(profile) == [
        ("a", True, 1, 20, 20),
        ("a", False, 1, 10, 7),
        ("b", False, 1, 3, 3),
    ]


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 15)), min_size=1))
def test_the_running_span_is_the_open_one_that_started_last(times):
    spans = make_profile(spans=[("op", MAIN, *each) for each in times]).spans

    found = running_at(spans, ints(range(len(times))), ints(range(50)))

    for moment, row in enumerate(found):
        open_ones = [(start, -size) for start, size in times if start <= moment < start + size]
        assert (None if row == NONE else (times[row][0], -times[row][1])) == max(
            open_ones, default=None
        )

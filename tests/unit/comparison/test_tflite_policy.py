import pytest

from profkit.analysis.analyzed import Analysis
from profkit.comparison.result import Comparison, Side
from profkit.comparison.rules import Rules
from profkit.errors import InputError
from profkit.profile.profile import Metric, Profile


def side(name, backend, metrics):
    return Side(name, Analysis(Profile(metrics=metrics, setting={"backend": backend})))


def candidate(latency, startup=10.0, backend="gpu", name="reference", model="model"):
    figures = {"latency": latency, "startup_overhead": startup}
    metrics = [
        Metric(model, key, "ns", (us * 1e3,)) for key, us in figures.items() if us is not None
    ]
    return side(name, backend, metrics)


def compared(references, target, **words):
    return Comparison(references, target, Rules.parse(policy="tflite", **words))


def result(reference, target, **words):
    return compared([reference], target, **words).result


def test_the_examples_of_that_suite_get_its_results():
    assert result(candidate(630715.5), candidate(316702.6)) == "PASS"
    assert result(candidate(178897.69), candidate(178905.2)) == "PASS_WITH_WARNING"
    assert result(candidate(100, 17407.312), candidate(100, 35977.797)) == "FAIL"


@pytest.mark.parametrize(
    ("latency", "expected"), [(100, "PASS"), (105, "PASS_WITH_WARNING"), (105.01, "FAIL")]
)
def test_the_limits_are_inclusive(latency, expected):
    assert result(candidate(100), candidate(latency)) == expected


def test_a_model_can_have_its_own_limit():
    assert result(candidate(100), candidate(110), threshold="model=20") == "PASS_WITH_WARNING"


@pytest.mark.parametrize(
    ("latency", "startup", "expected"),
    [
        (50, 5, "PASS"),
        (50, 20, "PASS_WITH_WARNING"),
        (101, 20, "PASS_WITH_WARNING"),
        (200, 20, "FAIL"),
    ],
)
def test_another_backend_fails_only_by_losing_at_both(latency, startup, expected):
    assert result(candidate(100, backend="xnnpack"), candidate(latency, startup)) == expected


def test_a_zero_or_missing_reference_fails():
    assert result(candidate(100, 0), candidate(100, 0)) == "PASS"
    assert result(candidate(100, 0), candidate(100, 1)) == "FAIL"
    assert result(candidate(100, None), candidate(100, 1)) == "FAIL"


def test_the_worst_reference_decides_a_model_and_the_worst_model_the_whole():
    def both(name, backend, small, large):
        metrics = candidate(small, model="small").metrics + candidate(large, model="large").metrics
        return side(name, backend, metrics)

    references = [both("cpu", "xnnpack", 50, 900), both("old", "gpu", 100, 500)]
    outcome = compared(references, both("new", "gpu", 100, 600))
    data = outcome.to_dict()["tflite"]
    assert [tuple(row.values()) for row in data["references"]] == [
        ("small", "cpu", False, "PASS_WITH_WARNING"),
        ("large", "cpu", False, "PASS"),
        ("small", "old", True, "PASS"),
        ("large", "old", True, "FAIL"),
    ]
    assert [row["result"] for row in data["models"]] == ["PASS_WITH_WARNING", "FAIL"]
    assert (outcome.result, outcome.verdict) == ("FAIL", "regressed")


@pytest.mark.parametrize(("load", "overhead"), [(100, 100 + 25 - 40), (1, 0)])
def test_startup_overhead_is_worked_out_from_averages(load, overhead):
    figures = {"latency": (10, 10, 100), "load_time": (load,), "warmup": (30, 20)}
    figures["first_inference"] = (30,)
    both = side("", "", [Metric("m", name, "ns", v) for name, v in figures.items()])
    changes = {c.key.name: c for c in compared([both], both).changes}
    assert changes["startup_overhead"].new == overhead
    assert changes["load_time"].result == "N/A"


def test_inputs_with_nothing_to_judge_do_not_pass():
    with pytest.raises(InputError, match="hold neither"):
        result(candidate(None, None), candidate(None, None))


def checked(ok, backend="gpu", speed=()):
    own = [Metric("model", "ok", "", (ok,)), Metric("model", "mse", "", (0.1 + ok,))]
    return side("", backend, [*own, *speed])


@pytest.mark.parametrize(
    ("reference", "target", "expected"),
    [(0, 0, "PASS"), (1, 0, "PASS"), (1, 1, "PASS_WITH_WARNING"), (0, 1, "FAIL")],
)
def test_accuracy_goes_by_ok_alone(reference, target, expected):
    outcome = compared([checked(reference, "xnnpack")], checked(target), threshold="500")
    assert [change.result for change in outcome.changes] == [expected, "N/A"]
    assert outcome.result == expected


def test_no_speed_makes_up_for_wrong_outputs():
    reference = checked(0, "xnnpack", candidate(100).metrics)
    assert result(reference, checked(1, "gpu", candidate(10).metrics)) == "FAIL"
    assert result(reference, candidate(10)) == "FAIL"  # Its check never finished.

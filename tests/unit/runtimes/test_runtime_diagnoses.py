import pytest

from profkit.profile.timeline import Role, SpanLabel
from profkit.runtimes.diagnoses import diagnose_runtime
from profkit.runtimes.registry import KERNELS
from tests.support.profiles import analyze, make_profile

INFERENCE = (SpanLabel("inference", Role.INFERENCE), 1, 0, 1000)
CALL = (SpanLabel("XnnpackBackend #0", Role.DELEGATE, backend="XNNPACK"), 1, 0, 700)
INSIDE = (SpanLabel("GEMM #1 @0", Role.OPERATOR, backend="XNNPACK"), 1, 10, 600)


def kernel(duration, backend="portable"):
    return SpanLabel("mm.out #1", Role.OPERATOR, "mm.out", backend=backend), 1, 700, duration


def diagnose(*spans, samples=()):
    profile = analyze(make_profile(samples, spans)).profile
    diagnose_runtime(profile)
    return dict(profile.warnings)


def test_a_well_delegated_model_gets_no_warning():
    assert not diagnose(INFERENCE, CALL, INSIDE, kernel(10))


@pytest.mark.parametrize("backend", ["portable", "optimized"])
def test_operators_left_out_of_the_delegate_are_named(backend):
    ((code, message),) = diagnose(INFERENCE, CALL, INSIDE, kernel(300, backend)).items()
    assert code == "undelegated-operators"
    assert message.startswith("30% of the time is outside any delegate, in mm.out. Check")


def test_a_model_with_no_delegate_is_told_how_to_get_one():
    assert "XnnpackPartitioner" in diagnose(INFERENCE, kernel(200))["undelegated-operators"]


def test_a_delegate_with_nothing_inside_is_opaque():
    assert "XnnpackBackend #0" in diagnose(INFERENCE, CALL, kernel(10))["opaque-delegate"]


def test_inferences_in_executorch_without_operators_mean_no_tracer():
    in_executorch = [("main;executorch::runtime::Method::execute()", 1, 1, 5)]
    assert diagnose(INFERENCE, samples=in_executorch).keys() == {"tracer-compiled-out"}
    assert not diagnose(INFERENCE, samples=[("main;run()", 1, 1, 5)])


@pytest.mark.parametrize(
    ("function", "operator"),
    [
        ("torch::executor::native::opt_addmm_out(Context&, Tensor const&)", "addmm.out"),
        ("torch::executor::native::softmax_out", "_softmax.out"),
        ("torch::executor::native::utils::apply_out(int)", None),
        ("TfLiteStatus tflite::ops::builtin::conv::Eval<(KernelType)2>(Context*)", "CONV_2D"),
        ("tflite::ops::builtin::activations::HardSwishEval", "HARD_SWISH"),
        ("tflite::ops::builtin::while_kernel::Eval", None),
        ("tflite::ops::builtin::conv::Prepare", None),
        ("onnxruntime::Conv<float>::Compute(onnxruntime::OpKernelContext*) const", "Conv"),
        ("xnn_qd8_f32_qc8w_igemm_minmax_ukernel_4x16c8__neoni8mm", "XNNPACK igemm"),
        ("xnn_x32_packw_gemm_goi_ukernel_x8__neon_ld4lane_u4", None),
        ("main$async_dispatch_3_conv_8x8_f32", "main$async_dispatch_3_conv_8x8_f32"),
        ("iree_hal_cmd_execute_dispatch_tiles", None),
    ],
)
def test_a_kernels_symbol_names_its_operator(function, operator):
    found = {kernels.operator_in(function) for kernels in KERNELS} - {None}
    assert found == {operator} - {None}

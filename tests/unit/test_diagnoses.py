import pytest

import profkit
from tests.support.perfdata import mmap, perf_data, sample

MAPS = [mmap("/system/lib64/libc.so", 0x1000, 0x1000), mmap("/data/model.so", 0x2000, 0x1000)]
WHOLE, SHORT, UNMAPPED = sample(0x2010, 0x1010), sample(0x2010, 0x2020), sample(0x9000, 0x1010)


@pytest.mark.parametrize(
    ("samples", "codes"),
    [
        ([WHOLE] * 100, set()),
        ([WHOLE] * 99, {"few-samples"}),
        ([WHOLE] * 80 + [SHORT] * 20, {"short-stacks"}),
        ([WHOLE] * 95 + [UNMAPPED] * 5, {"unmapped-code"}),
    ],
)
def test_each_diagnosis_fires_only_on_its_cause(tmp_path, samples, codes):
    (tmp_path / "perf.data").write_bytes(perf_data(MAPS + samples))

    report = profkit.load(tmp_path / "perf.data")

    assert {notice.code for notice in report.warnings} == {"missing-symbols", *codes}

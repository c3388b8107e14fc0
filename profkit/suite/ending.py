"""How a suite ended. The exit code, the summary, the page and junit.xml all take it from here."""

from dataclasses import dataclass

from profkit.comparison.rules import FailOn
from profkit.errors import BenchmarkError, DeviceError
from profkit.readers.logs.fields import listed
from profkit.suite.result import CaseResult, Status, SuiteResult

GATE_FAILED, INTERRUPTED = 1, 130


@dataclass(frozen=True)
class Conclusion:
    exit_code: int
    gate: str  # "passed", "failed" or "not enforced". Empty if all went well and none was judged.
    of_cases: str = ""  # The worst that befell any of them, short of failing the gate.
    of_suite: str = ""  # A failure that is no one case's.

    @staticmethod
    def of(result: SuiteResult) -> "Conclusion":
        code, of_cases, of_suite = 0, "", ""
        if failed := result.having(Status.FAILED):
            code, of_cases = BenchmarkError.exit_code, f"{_some(failed)} failed"
        elif absent := result.having(Status.DEVICE_ERROR, Status.MISSING):
            code, of_cases = DeviceError.exit_code, f"{_some(absent)} did not run"
        elif any(case.fails_gate for case in result.cases):
            code = GATE_FAILED

        enforced = not any(FailOn.NEVER in case.gate.fail_on for case in result.cases)
        if result.interrupted:
            code, of_suite = INTERRUPTED, "the suite was stopped before its end"
        elif result.baseline and enforced and not result.compared:
            code, of_suite = code or GATE_FAILED, "no case was compared with the baseline"

        if code:
            return Conclusion(code, "failed", of_cases, of_suite)
        if not (result.baseline or result.checked):
            return Conclusion(0, "")
        return Conclusion(0, "passed" if enforced else "not enforced")


def _some(cases: list[CaseResult]) -> str:
    return listed((case.id for case in cases), most=1)

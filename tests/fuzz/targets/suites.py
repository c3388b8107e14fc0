"""Suite files, as far as the plan: nothing in them is run."""

from profkit.suite import plans
from profkit.suite.requests import Request, requested_cases
from profkit.tools.progress import Progress
from tests.fuzz import Target
from tests.support.suites import EXAMPLES


def _plan(path):
    cases = requested_cases(path, Request(), Progress())
    plans.as_json(cases)
    plans.as_commands(cases)
    plans.github_matrix(cases)


TARGETS = [
    Target("suite", _plan, lambda: (path.read_bytes() for path in sorted(EXAMPLES.glob("*.toml"))))
]

"""The report page: one HTML file that needs no network.

The modules here turn an analysis into columns of numbers; the scripts in `assets` draw them.
"""

from collections.abc import Sequence

from profkit.analysis.analyzed import Analysis
from profkit.model.listing import Listing
from profkit.report.html.document import document
from profkit.report.html.page import page_data, page_title


def render(analysis: Analysis, listings: Sequence[Listing] = ()) -> str:
    charts = bool(analysis.breakdown.operators or analysis.metrics)
    title = page_title(analysis.profile)
    return document(title, "report/main.js", lambda: page_data(analysis, listings), charts=charts)

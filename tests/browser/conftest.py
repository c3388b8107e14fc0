import pytest

from profkit.report.html import render
from tests.browser.viewer import Viewer


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens an HTML file or an Analysis, offline. A console error or a request fails the test."""
    viewers = []

    def open_(source, fragment="", width=1280, **options):
        path = source
        if not hasattr(source, "as_uri"):
            path = tmp_path / f"report-{len(viewers)}.html"
            path.write_text(render(source), "utf-8")
        context = browser.new_context(
            offline=True,
            viewport={"width": width, "height": 800},
            permissions=["clipboard-read", "clipboard-write"],
            **options,
        )
        context.set_default_timeout(20_000)
        viewers.append(Viewer(context.new_page(), f"{path.as_uri()}#{fragment}"))
        return viewers[-1]

    yield open_
    for viewer in viewers:
        viewer.page.context.close()
    assert [problem for viewer in viewers for problem in viewer.problems] == []

import shutil

import pytest
from playwright.sync_api import sync_playwright

from stopline_host.evaluation.evaluate import Options, evaluate, evaluate_against
from stopline_host.report.html import write_report


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if not (executable := next(found, None)):
        pytest.skip("the report is tested in Chromium, and there is none on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def open_report(browser, tmp_path):
    """Evaluate and open the report. A script error, or any request of the page's, fails."""
    page = browser.new_page()
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda r: r.is_navigation_request() or faults.append(r.url))

    def open_it(*paths, screen=(1000, 800), against=None, **options):
        if against:
            result, comparison = evaluate_against(paths, against, Options(**options))
        else:
            result, comparison = evaluate(paths, Options(**options)), None
        write_report(tmp_path / "report.html", result, comparison)
        page.set_viewport_size({"width": screen[0], "height": screen[1]})
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector(".strip > *", state="attached")
        return page, result

    yield open_it
    page.close()
    assert not faults

"""The report, in a real browser."""

import pytest

from stopline import codes
from stopline_host.errors import StoplineError
from stopline_host.evaluation.evaluate import evaluate
from stopline_host.evaluation.views.verdict import verdict
from stopline_host.lesson import work_lesson
from stopline_host.neuron import Rule
from stopline_host.profile import Profile
from stopline_host.report.html import write_report
from support.logs import RunWriter


@pytest.fixture(scope="module")
def lesson_csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("lesson") / "lesson.csv"
    work_lesson().write_csv(path)
    return path


def drive(path, shadow=False):
    """Two approaches to a wall, and the stop button on a third."""
    writer = RunWriter(
        Profile().with_figures(sensor_period_s=0.02, shadow=shadow), rule=Rule(0.2, 0.5)
    )
    duty = 0
    for step in range(900):
        if step % 400 == 0:
            wall_mm = 2000
        wall_mm -= duty / 5
        reading = codes.VALID, round(wall_mm) + step % 3
        duties = writer.step(20 * step, *reading, 0, 0, 40, 40, codes.STOP * (step == 890))
        duty = duties[0]
    writer.save(path)
    return path


def counts(page):
    cells = (page.locator(f"[data-count={name}]").first for name in ("tp", "fp", "fn", "tn"))
    return tuple(int(cell.inner_text().replace(",", "")) for cell in cells)


def slide(page, threshold):
    page.locator(".slider input").first.fill(str(round(threshold * 100) - 1))
    assert page.locator(".threshold").first.inner_text() == str(threshold)


def test_the_slider_and_the_switch_give_the_lessons_tables(open_report, lesson_csv):
    page, result = open_report(lesson_csv, split="test")
    assert page.inner_text("body").splitlines()[2] == verdict(result).happened
    assert counts(page) == (36, 7, 1, 106)
    assert page.locator("[data-measure]").all_inner_texts() == ["0.973", "0.837", "0.947"]
    assert "0.858 to 0.999" in page.inner_text("[data-remark=recall]")
    assert "0.753" in page.inner_text("[data-remark=accuracy]")
    assert "1.568 m + 0.845 s" in page.inner_text(".equation")
    miss = page.locator(".mistakes tbody tr").first.locator("td").all_text_contents()
    assert miss == ["miss", "lesson.csv, line 6", "2.79", "1.38", "0.186"]
    marker = page.get_attribute(".curve .here", "d")

    slide(page, 0.9)
    assert counts(page) == (29, 0, 8, 113)
    assert page.locator(".strip .ring").count() == page.locator(".plane .ring").count() == 8
    assert page.get_attribute(".curve .here", "d") != marker

    page.get_by_text("TRAIN", exact=True).click()
    assert counts(page) == (80, 1, 30, 339)
    page.click(".safest")
    assert page.inner_text(".threshold") == "0.22"
    assert counts(page) == (107, 22, 3, 318)


def test_a_threshold_between_the_sliders_steps_is_shown_as_it_is(open_report, lesson_csv):
    page, result = open_report(lesson_csv, threshold=0.1865)
    assert (page.inner_text(".threshold"), counts(page)) == ("0.1865", result.views[0].matrix)
    page.click(".safest")
    assert page.inner_text(".threshold") == "0.22"


def test_a_guarded_run_offers_no_threshold_and_marks_what_is_extrapolated(open_report, tmp_path):
    page, result = open_report(drive(tmp_path / "a.stoplog"))
    assert counts(page) == result.views[0].matrix
    assert not page.locator(".safest").count()
    assert not page.inner_text(".extrapolated")
    slide(page, 0.99)
    assert "beyond a recorded brake" in page.inner_text(".extrapolated")
    page.click(".reset")
    assert not page.inner_text(".extrapolated")


def test_on_a_phone_every_stop_has_its_reason_and_nothing_overflows(open_report, tmp_path):
    runs = drive(tmp_path / f"{'long' * 30}.stoplog"), drive(tmp_path / "b.stoplog", shadow=True)
    page, _ = open_report(*runs, width=340)
    assert page.locator(".view").count() == 2
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    run = page.locator(".run").first
    reasons = run.locator(".stops td:nth-child(3)").all_inner_texts()
    assert reasons == ["neuron", "neuron", "stop button"]
    run.locator(".stops button").first.click()
    assert run.locator(".distances .strong").all_text_contents() == ["1"]
    run.locator(".whole").click()
    assert run.locator(".distances .strong").all_text_contents() == ["1", "2", "3"]


def test_names_and_cells_stay_text(open_report, tmp_path):
    path = tmp_path / "<b>{{ 1 }} & <!--<script>.csv"
    path.write_text("time_s,distance_m,label\n0,3,1\n1,3,0\n2,</script><b>x,0\n3,3,0\n")
    page, _ = open_report(path)
    assert path.name in page.inner_text("h2")
    assert path.name in page.inner_text(".run summary")
    assert path.name in page.text_content(".mistakes tbody")
    assert "</script><b>x" in page.inner_text(".notes")


def test_plain_calls_have_no_slider_and_a_zero_is_explained(open_report, tmp_path):
    (tmp_path / "calls.csv").write_text("prediction,label\n0,1\n0,1\n0,0\n")
    page, _ = open_report(tmp_path / "calls.csv")
    assert counts(page) == (0, 0, 2, 1)
    assert not page.is_visible(".slider")
    assert "never said stop" in page.inner_text("[data-remark=precision]")


def test_a_large_table_is_sampled_but_keeps_its_one_miss(open_report, tmp_path):
    rows = ["5,1,0", "1,1,1"] * 20_000
    rows[12_345] = "4,1,1"
    (tmp_path / "big.csv").write_text("distance_m,closing_mps,label\n" + "\n".join(rows))
    page, _ = open_report(tmp_path / "big.csv")
    assert counts(page) == (19_999, 0, 1, 20_000)
    assert page.locator(".strip .ring").count() == 1
    assert "of 40,000 drawn" in page.inner_text(".shown")
    assert (tmp_path / "report.html").stat().st_size < 400_000


def test_a_report_never_replaces_a_data_file(lesson_csv):
    before = lesson_csv.read_bytes()
    with pytest.raises(StoplineError, match="not a page"):
        write_report(lesson_csv, evaluate([lesson_csv]))
    assert lesson_csv.read_bytes() == before

"""The report, in a real browser."""

import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from stopline_host.errors import StoplineError
from stopline_host.evaluation.evaluate import Options, evaluate
from stopline_host.evaluation.fit import fit
from stopline_host.evaluation.views.verdict import verdict
from stopline_host.lesson import work_lesson
from stopline_host.neuron import Neuron
from stopline_host.report.html import write_report
from stopline_host.report.text import episode_words
from support.corridor import Corridor, at_a_wall

CASES = Path(__file__).parents[1] / "evaluation/cases"
PHONE = 360, 640


@pytest.fixture(scope="module")
def lesson_csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("lesson") / "lesson.csv"
    work_lesson().write_csv(path)
    return path


def counts(page):
    """Row by row, as the lesson's matrix is read."""
    cells = page.locator(".matrix").first.locator("td b").all_inner_texts()
    return tuple(int(cell.replace(",", "")) for cell in cells)


def slide(page, threshold):
    page.locator(".slider input").first.fill(str(round(threshold * 100) - 1))
    assert page.inner_text("output") == str(threshold)


def rows(page, table):
    return [row.split() for row in page.locator(f"{table} tbody tr").all_inner_texts()]


def test_the_slider_and_the_switch_give_the_lessons_tables(open_report, lesson_csv):
    page, result = open_report(lesson_csv, split="test")
    said = verdict(result).happened
    assert page.inner_text("h1") == said
    headings = page.locator(".matrix th").all_inner_texts()
    assert headings == ["truth: stop", "truth: go", "said stop", "said go"]
    assert counts(page) == (36, 7, 1, 106)
    assert page.locator("[data-measure]").all_inner_texts() == ["0.973", "0.837", "0.947"]
    assert "0.858 to 0.999" in page.inner_text("[data-remark=recall]")
    assert "0.753" in page.inner_text("[data-remark=accuracy]")
    assert "1.568 m + 0.845 s" in page.inner_text(".equation")
    assert page.inner_text(".mistakes li") == "Miss: line 6: 2.79 m at 1.38 m/s, p = 0.186"
    marker = page.get_attribute(".curve .here", "d")

    slide(page, 0.9)
    assert counts(page) == (29, 0, 8, 113)
    assert "What if" in page.inner_text("h1")
    assert "would have missed 8 of 37" in page.inner_text("h1")
    assert "does not follow the slider" in page.inner_text(".verdict")
    assert said in page.inner_text(".verdict")
    for mistakes in (".strip .ring", ".plane .ring", ".mistakes li"):
        assert page.locator(mistakes).count() == 8
    assert page.get_attribute(".curve .here", "d") != marker
    assert page.inner_text(".deploy code") == "stopline deploy --threshold 0.9"
    assert page.is_visible(".later")

    page.get_by_text("TRAIN", exact=True).click()
    assert counts(page) == (80, 1, 30, 339)
    page.click(".safest")
    assert (page.inner_text("output"), counts(page)) == ("0.22", (107, 22, 3, 318))
    assert not page.is_visible(".later")
    page.click(".reset")
    assert (page.inner_text("h1"), counts(page)) == (said, (36, 7, 1, 106))


def test_a_threshold_between_the_sliders_steps_is_shown_as_it_is(open_report, lesson_csv):
    page, result = open_report(lesson_csv, threshold=0.1865)
    assert (page.inner_text("output"), counts(page)) == ("0.1865", result.views[0].matrix)


def test_a_mistake_leads_to_its_moment_and_the_slider_agrees_with_the_tool(open_report):
    run = CASES / "late-tracker.stoplog"
    page, result = open_report(run, screen=PHONE)
    (miss,) = result.views[0].misses.first(9)
    page.locator(".mistakes button").first.click()
    assert episode_words(miss) in page.inner_text(".moment")
    for drawn in (".ring", ".chosen", ".dots", ".truth"):
        expect(page.locator(f".distances {drawn}")).to_be_in_viewport()
    middle = page.locator(".distances .ring").bounding_box()
    assert 0 < page.locator(".distances .chosen").bounding_box()["x"] - middle["x"] < 16

    slide(page, 0.8)
    (tried,) = evaluate(run, Options(threshold=0.8)).views
    assert counts(page) == tried.matrix
    assert not page.inner_text(".moment")
    page.click(".whole")
    assert page.locator(".distances .ring").count() == len(tried.misses) > 1
    assert page.locator(".distances .cross").count() == len(tried.false_alarms)

    page.click(".safest")
    choice = fit(run, new_weights=False).choice
    assert page.inner_text(".choice") == choice.why
    assert page.inner_text("output") == str(choice.threshold)


def test_a_phones_first_screen_holds_the_verdict_and_its_matrix_alone(open_report):
    page, result = open_report(CASES, screen=PHONE)
    said = verdict(result)
    assert (said.outcome, page.inner_text("h1")) == ("not enough evidence", said.happened)
    assert counts(page) == result.views[0].matrix
    for part in ("h1", ".matrix", ".verdict p:has-text('Next:')"):
        expect(page.locator(f"{part} >> visible=true")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE[0]
    assert page.locator(".harm li").count() == len(result.unknown)
    page.locator(".harm button").first.click()
    expect(
        page.locator(".run:has(.moment:has-text('Unknown')) .unknown").first
    ).to_be_in_viewport()


def test_guarded_runs_give_no_threshold_and_an_estimate_says_so(open_report, tmp_path):
    page, _ = open_report(at_a_wall().save(tmp_path / "a.stoplog"))
    page.click(".safest")
    assert "record shadow runs" in page.inner_text(".choice")
    assert page.inner_text("output") == "0.22"
    assert not page.is_visible(".estimated")
    slide(page, 0.99)
    assert page.is_visible(".estimated")
    assert "cannot show that this is safe" in page.inner_text(".deploy")


def test_a_class_has_a_row_a_robot_and_a_comparison_has_two(open_report, tmp_path):
    def save(file, board, name, **more):
        header = {"board": board, "settings": {"name": name, "kit": "xrp"}}
        return at_a_wall(header=header, **more).save(tmp_path / file)

    before = save("1.stoplog", "aa01", "<i>Rover", neuron=Neuron(bias=-3))
    after = save("2.stoplog", "aa01", "<i>Rover")
    save("3.stoplog", "bb02", "Bo")
    page, _ = open_report(tmp_path)
    assert [row[0] for row in rows(page, ".robots")] == ["<i>Rover", "<i>Rover", "Bo"]
    commands = page.locator(".deploy code:first-child").all_text_contents()
    assert commands == [f"stopline deploy --model {m} --threshold 0.22" for m in ("none", "FILE")]

    page, _ = open_report(after, against=before)
    assert page.inner_text(".whose").startswith("Robot <i>Rover (aa01), kit xrp, 20")
    assert [row[0] for row in rows(page, ".comparison")] == ["before", "after"]
    assert page.locator(".comparison td:nth-child(4)").all_inner_texts() == ["1", "0"]


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="reading a PDF takes poppler-utils")
def test_it_prints_whole_on_a4_and_letter(open_report, tmp_path):
    """From a wide window, with a closed section, and a list longer than its box."""
    robot = Corridor(60)
    for _ in range(14):
        robot.go(25, 1.5).go(25, 0.5, sees=1.2)
    runs = robot.save(tmp_path / "a.stoplog"), CASES / "late-tracker.stoplog"
    page, result = open_report(*runs, screen=(1900, 900))
    assert page.eval_on_selector(".run .scroll", "box => box.scrollHeight > box.clientHeight")
    for paper in ("A4", "Letter"):
        pdf = page.pdf(format=paper)
        read = subprocess.run(["pdftotext", "-bbox", "-", "-"], input=pdf, capture_output=True)
        words = ElementTree.fromstring(read.stdout).findall(".//{*}word")
        printed = " ".join(word.text for word in words)
        # This title stands at a chart's right edge, which must be the text's edge too.
        edges = [float(word.get("xMax")) for word in words if word.text == "(s)"]
        assert len(edges) == len(runs)
        assert 500 < min(edges) <= max(float(word.get("xMax")) for word in words) < 570
        assert printed.count("truth: stop") == len(result.views) == 2
        assert printed.count("False alarm:") == sum(len(v.false_alarms) for v in result.views)
        assert printed.count(" neuron 1.") >= len(result.views[0].sources[0].trace.stops) > 10
    assert page.locator(".matrix >> visible=true").count() == 1


def test_a_recording_says_so_and_its_names_and_cells_stay_text(open_report, tmp_path):
    path = tmp_path / "<b>{{ 1 }} & <!--<script>.csv"
    path.write_text("time_s,distance_m,label\n0,3,1\n1,3,0\n2,</script><b>x,0\n3,3,0\n")
    page, _ = open_report(path)
    assert page.inner_text("h1").startswith("On this recording, Stopline would have")
    assert path.name in page.inner_text("caption")
    assert path.name in page.inner_text(".run summary")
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

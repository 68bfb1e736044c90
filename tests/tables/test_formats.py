"""One recording, saved in each way that people save it, reads the same."""

import json
import zipfile

import numpy as np
import pytest

from stopline_host.errors import StoplineError
from stopline_host.tables import read_table

TIME_S = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5]
DISTANCE_M = [1.5, 1.42, 1.31, 1.25, 1.1, 0.95]
PAIRS = list(zip(TIME_S, DISTANCE_M, strict=True))


def rows(template):
    return "".join(
        template.format(t=t, d=d, ms=round(t * 1000), mm=round(d * 1000), cm=round(d * 100)) + "\n"
        for t, d in PAIRS
    )


CLEAN = "time_s,distance_m\n" + rows("{t},{d}")
FORMS = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no final line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": "time_s,distance_m\n" + rows('"{t}","{d}"').replace(".", ","),
    "grouped thousands": "time_s,distance_mm\n" + rows('{t},"{mm:,}"'),
    "grouped millions": "time_us\tdistance_mm\n"
    + "".join(f"{5e6 + t * 1e6:,.0f}\t{d * 1000:,.0f}\n" for t, d in PAIRS),
    "three decimals": "time_ms;distance_m\n" + rows("{ms};{d:.3f}"),
    "french thousands": "time_ms;distance_mm\n" + rows("{ms};{mm:_},0").replace("_", "\xa0"),
    "aligned with spaces": "Time (ms)   Distance (mm)\n" + rows("  {ms:5}   {mm:8}  "),
    "numpy's savetxt": "# time_s distance_m\n" + rows("{t:.18e} {d:.18e}"),
    "matlab's comments": "% Sonar log\n% time_s distance_m\n% 2 3 are spare\n" + rows("{t} {d}"),
    "a greeting below the header": "time_s distance_m note\nSensor ready\n" + rows("{t} {d}"),
    "markdown": "| t (s) | d (m) |\n|---|---|\n" + rows("| {t} | {d} |"),
    "title and details": "Sonar test,\nRate,10\n\n" + CLEAN,
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "units in a row": "Time,Distance\n(ms),(cm)\n" + rows("{ms},{cm}"),
    "units in the cells": "Time,Distance\n" + rows("{ms} ms,{cm} cm"),
    "camel case": "millis,distanceMm\n" + rows("{ms},{mm}"),
    "a sensor's own capitals": "millis,ToF (mm)\n" + rows("{ms},{mm}"),
    "trailing separators": "time_s,distance_m\n" + rows("{t},{d},") + ",,\n,,\n",
    "an index and remarks": ",time_s,distance_m,remark\n" + rows('7,{t},{d},"so, far"'),
    "a line break in a remark": "time_s,distance_m,remark\n" + rows('{t},{d},"a\nb"'),
    "newest first": "time_s,distance_m\n" + "\n".join(rows("{t},{d}").split()[::-1]),
    "clock times": "Timestamp,Distance_cm\n" + rows("22:58:0{t:.3f},{cm}"),
    "iso dates": "Timestamp,Distance_cm\n" + rows("2026-02-27T22:58:0{t:.3f}Z,{cm}"),
    "american dates": "When,Distance_cm\n" + rows("2/27/2026 9:58:0{t:.1f} PM,{cm}"),
    "monitor of a csv": "10:00:00.0 -> time_ms,distance_mm\n" + rows("10:00:01.0 -> {ms},{mm}"),
    "monitor of prose": rows("10:00:0{t:.3f} -> Distance: {cm} cm"),
    "printed pairs": "MPY: soft reboot\n" + rows("t={ms}ms dist={mm}mm"),
    "arduino plotter": rows("time_ms:{ms},distance_mm:{mm}"),
    "json lines": rows('{{"time_s": {t}, "distance_m": {d}}}'),
    "a phrase before the name": rows("Sampling... Time (s): {t}, ok. Distance (mm): {mm}"),
    "a verdict after some values": rows("t={ms}ms Distance: {cm} cm").replace(
        "95 cm", "95 cm STOP"
    ),
    "a dated line of words": rows("2026-02-27 22:58:0{t:.3f} - Distance: {cm} cm"),
    "a second line in inches": rows("t={ms}ms Distance: {cm} cm\nDistance: 7 in"),
    "json records": json.dumps(
        [{"time_s": t, "front": {"distance_m": d}} for t, d in PAIRS], indent=2
    ),
    "json under a key": json.dumps(
        {"log": [{"time_s": t, "distance_m": str(d)} for t, d in PAIRS]}
    ),
    "json columns": json.dumps({"robot": "A", "time_s": TIME_S, "distance_m": DISTANCE_M}),
    "json rows": json.dumps([["time_s", "distance_m"], *PAIRS]),
    "a remark on some rows": CLEAN.replace("_m\n", "_m,remark\n").replace("1.31", "1.31,ok"),
    "a quote in the title": '6" wheels\n"Sonar test\n' + CLEAN,
    "terminal colours": "time_s,distance_m\n" + rows("\x1b[32m{t},{d}\x1b[0m"),
}
SAVED = {name: text.encode() for name, text in FORMS.items()} | {
    encoding: CLEAN.replace("time_s", "Zeit für 2²\n\ntime_s").encode(encoding)
    for encoding in ("utf-8-sig", "utf-16", "cp1252", "cp850")
}
SAVED["shift-jis"] = ("距離の測定\n" + CLEAN).encode("shift-jis")
SAVED["line noise"] = b"\0\xff\x81\x8d\x12\xfe\n" + CLEAN.encode()


@pytest.mark.parametrize("form", SAVED)
def test_each_way_of_saving_gives_the_same_readings(tmp_path, form):
    (tmp_path / "a.csv").write_bytes(SAVED[form])
    table = read_table(tmp_path / "a.csv")
    assert table.time_s == pytest.approx(TIME_S, abs=1e-6)
    assert table.distance_m == pytest.approx(DISTANCE_M)


def test_columns_without_a_header_are_named_by_number(read):
    table = read(rows("({ms}, {mm})"), "time=1:ms", "distance=2:mm")
    assert table.distance_m == pytest.approx(DISTANCE_M)
    assert read(rows("{mm}"), "distance=1:mm", rate=10).time_s == pytest.approx(TIME_S)


@pytest.mark.parametrize(
    "above",
    [
        "% IR distance log\n% 1 Seconds\n% 2 IR 1 [meter]\n% 3 raw\n",
        "# IR distance log\n# 1 2 3\n",
        "Time Front distance Left distance\n",
    ],
)
def test_words_that_only_happen_to_stand_over_a_column_do_not_name_it(read, above):
    text = above + rows("{t} {d} {mm}")
    with pytest.raises(StoplineError, match="--column distance=NUMBER:UNIT"):
        read(text)
    table = read(text, "time=1:s", "distance=2:m")
    assert table.distance_m == pytest.approx(DISTANCE_M)
    assert table.skipped == 0


def workbook(path, **sheets):
    def row(line):
        cell = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
        return f"<table:table-row>{''.join(map(cell.format, line.split(',')))}</table:table-row>"

    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            "".join(
                f'<table:table table:name="{name}">{"".join(map(row, text.splitlines()))}'
                "</table:table>"
                for name, text in sheets.items()
            ),
        )
    return path


def test_the_one_sheet_of_readings_is_found_and_named(tmp_path):
    sheets = {"Notes": "Mind the cat\n" * 30, "Empty": "", "Run": CLEAN, "Setup": "rate,10"}
    table = read_table(workbook(tmp_path / "a.ods", **sheets))
    assert table.distance_m == pytest.approx(DISTANCE_M)
    assert "Of 3 sheets, only the longest table was read: 'Run'." in table.notes


def test_no_choice_is_made_between_two_tables(tmp_path, read):
    short, long = (CLEAN + rows("{t},{d}") * repeats for repeats in (1, 5))
    with pytest.raises(StoplineError, match="sheets 'Front' and 'Rear' could each be the table"):
        read_table(workbook(tmp_path / "a.ods", Front=short, Rear=long))
    with pytest.raises(StoplineError, match="lists 'front' and 'rear' could each be the table"):
        read(json.dumps({"front": PAIRS * 2, "rear": PAIRS * 6}))


def test_one_column_with_decimal_commas_is_not_two_columns(read):
    table = read("distance_m\n" + rows("{d}").replace(".", ","), rate=10)
    assert table.distance_m == pytest.approx(DISTANCE_M)


def test_each_column_keeps_its_own_decimal_mark(read):
    table = read("time_s;distance_m;volts\n0,901;1.5;3.3\n1,001;1.4;3.3\n")
    assert table.time_s == pytest.approx([0, 0.1])


def test_unreadable_rows_are_counted_and_shown(read):
    table = read(CLEAN + "0.6,#DIV/0!\n0.7\n0.8,1.0.9,1.1\ntime_s,distance_m\n0.9,0.8\n\n")
    assert table.skipped == 4
    assert table.line.tolist() == [2, 3, 4, 5, 6, 7, 12]
    assert "line 8, 9, 10, 11" in table.notes[0]
    assert "#DIV/0!" in table.notes[0]


def test_line_numbers_hold_after_blank_and_broken_lines(read):
    lines = [f"{i / 1000},1,{i % 2}" for i in range(30_000)]
    lines[15_000] = ""
    lines[15_001] = "oops"
    table = read("distance_m,closing_mps,label\n" + "\n".join(lines))
    assert table.skipped == 1
    assert len(table) == 29_998
    assert np.array_equal(np.rint(table.distance_m * 1000) + 2, table.line)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("time_s,distance_m\n", "no rows"),
        ("Dear diary,\nthe robot hit the cat.\n", "no rows"),
        ('[\n{"time_s": 1},\n]', "JSON is broken: .* line"),
        ("PK\x03\x04 1,2", "save the sheet as CSV"),
        (f"Run one\nDistance (mm): {list(range(20))}\n", "prose"),
        ("time_ms;distance_mm\n0;1,234\n100;1,100\n", "line 2: 1,234 could have decimals"),
        ("time_ms;distance_mm\n0;1.234\n100;977\n", "line 2: 1.234 could have decimals"),
        ("date;time_ms;distance_mm\n" + "04.01.2027;0;1.234\n" * 2, "1.234 could have decimals"),
        (
            "time_ms\tdistance_mm\n"
            + "".join(f"{4 * n:_}\t500\n" for n in range(300)).replace("_", "."),
            "line 252: 1.000 could have decimals",
        ),
        (CLEAN + '"0.6,1\n0.7,1\n0.8,1\n', "line 8 opens a quote"),
        ("time_s,distance_m\n1,\n2,\n", "'distance_m' is empty"),
        ("time_s,distance_m\n1,2\n1,3\n", "time never advances"),
        ("time_s,distance_m\n" + rows("{t},far"), "holds no distance"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(StoplineError, match=cause) as refusal:
        read(text)
    assert "\n" not in str(refusal.value)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(250_000_001)
    with pytest.raises(StoplineError, match="limit of 250 MB"):
        read_table(tmp_path / "big.csv")


def test_millimetres_with_three_decimals_are_read_where_thousands_would_be_absurd(read):
    table = read("time_ms\tdistance_mm\n0\t523.412\n100\t498.007\n200\t47.250\n")
    assert table.distance_m == pytest.approx([0.523412, 0.498007, 0.04725])


def test_a_typeset_minus_sign_is_read(read):
    lines = [f"{2.5 - n * 0.17:.2f},{n / 7 - 0.3:.2f},no" for n in range(12)]
    text = "\n".join(["distance_m,closing_mps,label", *lines]).replace("-", "\N{MINUS SIGN}")
    assert read(text).closing_mps[0] == -0.3

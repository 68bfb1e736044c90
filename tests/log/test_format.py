import json
import random
import struct
import zlib
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stopline import codes
from stopline.core import state
from stopline.log import recorder
from stopline.runtime import link
from stopline_host.errors import StoplineError
from stopline_host.neuron import Neuron, Rule
from stopline_host.profile import Profile, SensorProfile
from stopline_host.runs import parse_run, read_run, reader, replay
from stopline_host.runs.blocks import chunks
from support.logs import RunWriter, assert_faithful, steps_of, turmoil

GOLDEN = Path(__file__).with_name("format-1.stoplog")


def golden_steps():
    """What the golden log was made from. Neither may ever change."""
    for i in range(600):
        status = i % 5
        yield (
            (2**30 - 3000 + 20 * i + i % 7) % 2**30,
            status,
            i * 53 % 30001 if status == 1 else 0,
            i * 37 % 8191 - 4095 if i % 50 == 0 else i % 3,
            -(i % 4),
            i // 3 % 201 - 100,
            100 - i // 100,
            1 << i % 10 if i % 41 == 0 and i % 10 != 3 else 0,
            i // 30 | (i // 9 % 2) << 5 | (128 + i // 6) << 8 | (128 - i // 7) << 16,
        )


def chunk(version, kind, payload):
    """As docs/log-format.md describes it."""
    body = b"\xa7SLG" + struct.pack("<BBH", version, kind, len(payload)) + payload
    return body + struct.pack("<I", zlib.crc32(body))


@pytest.fixture
def trip(flash):
    robot = flash.start()
    for _ in range(2):
        robot.cruise(8)
        robot.meet_wall()
        robot.save()
    robot.log.close()
    return flash.path.read_bytes(), robot.steps


def test_the_golden_log_of_format_1_still_reads():
    run = read_run(GOLDEN)
    columns = (
        run.now_ms, run.status, run.range_mm, run.left_counts, run.right_counts,
        run.want_left, run.want_right, run.events, run.decision,
    )  # fmt: skip
    assert list(zip(*columns, strict=True)) == list(golden_steps())
    assert (run.board, run.rule, run.neuron.threshold) == ("e6614103", Rule(0.2, 0.5), 0.22)
    assert run.time_s[-1] == pytest.approx(11.984)
    assert (run.gaps, run.damaged_bytes, run.end_lost) == ([], 0, False)


def handmade(fields, *steps):
    """A log of format 2, as docs/log-format.md describes it. A step is its fields' changes."""

    def varint(value):
        return bytes([value & 127 | 128]) + varint(value >> 7) if value > 127 else bytes([value])

    settings = {"release": "9.0", "fields": fields, "profile": {}, "rule": {}, "neuron": {}}
    header = {"board": "b", "run": "1", "start_ms": 0, "settings": settings}
    block = struct.pack("<5Ii", 0, 0, 0, 0, 1, -7)
    for changes in steps:
        block += varint(sum(1 << fields.index(name) for name in changes))
        for change in (changes[name] for name in fields if name in changes):
            block += varint(2 * change if change >= 0 else -2 * change - 1)
    return chunk(2, 1, json.dumps(header).encode()) + chunk(2, 2, block) + chunk(2, 4, b"")


def test_fields_are_found_by_name_in_any_order_and_a_later_release_may_add_some():
    fields = [
        "tilt_deg", "spell", "stops", "speed_mm_s", "fed_closing_mm_s", "fed_gap_mm", "fed_sensor",
        "says_stop", "right_trim", "left_trim", "reason", "close_up_mm", "events", "want_right",
        "want_left", "right_counts", "left_counts", "last_range_mm", "status", "sensor", "dt_ms",
    ]  # fmt: skip
    first = dict(zip(fields, range(-3, 18), strict=True)) | {"status": 1, "stops": 0, "spell": 0}
    run = parse_run(handmade(fields, first, {"status": -1, "fed_gap_mm": 900}), "later")
    assert {name: list(column) for name, column in run.other_fields.items()} == {
        "tilt_deg": [-3, -3]
    }
    expected = {
        "time_s": [0.017, 0.034], "sensor": [16, 16], "range_mm": [14, 0], "left_counts": [13, 13],
        "right_counts": [12, 12], "left_duty": [17, 17], "right_duty": [15, 15], "events": [9, 9],
        "close_up_mm": [8, 8], "reason": [7, 7], "neuron_says_stop": [True, True],
        "fed_sensor": [3, 3], "gap_mm": [2, 902], "closing_mm_s": [1, 1], "speed_mm_s": [0, 0],
    }  # fmt: skip
    assert {name: getattr(run, name).tolist() for name in expected} == expected
    assert "another core" in run.notes()[0]
    assert len(replay(run).decision) == 2


@pytest.mark.parametrize("buffer_kib", [8, 32])
def test_each_block_of_a_robot_with_four_sensors_replays_exactly_by_itself(
    buffer_kib, monkeypatch
):
    monkeypatch.setattr("stopline_host.runs.writer._BUFFER_KIB", buffer_kib)
    sensors = tuple(SensorProfile(f"s{facing}", facing) for facing in (0, 40, -40, 180))
    writer = RunWriter(Profile(sensors, encoders="quadrature", metres_per_count=3e-4))
    steps = []
    for inputs, named in islice(turmoil(random.Random(5), len(sensors)), 2510):
        writer.step(*inputs, **named)
        steps.append(writer.state[: state.FIELDS])
    header, *blocks, _ = (chunk(*part[:3]) for part in chunks(writer.data()))
    assert len(blocks) > 4
    for block in blocks:
        assert_faithful(parse_run(header + block, "alone"), steps)
    run = writer.run()
    assert len(set(run.reason)) > 6
    assert len(set(run.fed_sensor)) > 1
    named = dict(zip(run.settings["param_names"], run.settings["params"], strict=True))
    assert named["s180.facing_deg"] == 180


def test_a_log_of_another_core_replays_from_its_profile_and_says_so():
    run = read_run(GOLDEN)
    assert not run.same_core
    assert "another core" in run.notes()[0]
    assert len(replay(run).decision) == len(run)


counts, wants = st.integers(-4095, 4095), st.integers(-100, 100)
delays_ms = st.one_of(st.integers(0, 30), st.integers(0, 2**30 - 1))
inputs = st.tuples(
    delays_ms, st.integers(0, 4), st.integers(0, 30000), counts, counts, wants, wants,
    st.integers(0, 1023),
)  # fmt: skip


@given(st.lists(inputs, min_size=1, max_size=25))
def test_any_inputs_come_back_exactly(pattern):
    writer = RunWriter(Profile())
    steps, elapsed_ms = [], 0
    for dt_ms, status, range_mm, *rest in pattern * 8:
        elapsed_ms += dt_ms
        step = elapsed_ms % 2**30, status, range_mm * (status == codes.VALID), *rest
        writer.step(*step)
        steps.append(writer.state[: state.FIELDS])
    run = writer.run()
    assert_faithful(run, steps)
    assert run.time_s[-1] == elapsed_ms / 1000


def test_a_busy_robot_needs_at_most_13_bytes_a_step():
    """Encoders, a noisy sensor, and a speed loop that changes the request at every step."""
    writer = RunWriter(
        Profile(encoders="quadrature", metres_per_count=0.0003), rule=Rule(0.2, 0.5)
    )
    rng = random.Random(1)
    now_ms = 0
    for i in range(6000):
        dt_ms = 20 + rng.randrange(10) * (i % 3 == 0)
        now_ms += dt_ms
        reading = (codes.VALID, round(rng.gauss(2000, 15))) if i % 3 == 0 else (0, 0)
        wheels = [dt_ms + rng.randrange(3) for _ in range(2)]
        writer.step(now_ms, *reading, *wheels, rng.randrange(38, 43), rng.randrange(38, 43))
    assert (writer.run().left_duty > 0).mean() > 0.95
    assert len(writer.data()) / 6000 <= 13


def test_a_damaged_byte_costs_only_its_own_block(trip):
    data, steps = trip
    whole = parse_run(data, "whole")
    for part in chunks(data):
        own = 0
        if part.kind == recorder.BLOCK:
            own = len(parse_run(chunk(2, 1, next(chunks(data)).payload) + chunk(*part[:3]), ""))
        for at in *range(part.start, part.start + 9), part.stop - 5, part.stop - 1:
            run = parse_run(data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :], "damaged")
            assert len(run) == len(whole) - own
            assert [gap.cause for gap in run.gaps] == ["damage"] * bool(own)
            assert f"Skipped {part.stop - part.start:,} damaged bytes." in run.notes()
        assert_faithful(run, steps)


def test_a_file_cut_anywhere_keeps_its_whole_blocks_and_is_marked(trip):
    data, steps = trip
    ends = [part.stop for part in chunks(data)]
    kept = [len(parse_run(data[:end], "cut")) for end in ends]
    for size in range(ends[0], len(data), 97):
        run = parse_run(data[:size], "cut")
        assert run.end_lost
        assert steps_of(run) == steps[: kept[np.searchsorted(ends, size, "right") - 1]]


def test_another_rule_changes_where_the_replay_brakes(trip):
    run = parse_run(trip[0], "trip")

    def first_brake_mm(**changes):
        seen = replay(run, **changes)
        return seen.gap_mm[np.argmax(seen.neuron_says_stop)]

    # At 0.4 m/s the lesson's neuron at 0.22 says stop at 1.568 margins plus 0.845 headways.
    assert first_brake_mm() == pytest.approx(1.568 * 200 + 0.845 * 200, abs=25)
    assert first_brake_mm(rule=Rule(0.5, 0.5)) == pytest.approx(1.568 * 500 + 0.845 * 200, abs=25)
    assert first_brake_mm(neuron=Neuron(threshold=0.05)) > first_brake_mm() + 50


def test_settings_of_another_release_are_read_as_far_as_they_are_known(settings):
    profile = {"top_speed_mps": 0.3, "wing_span_m": 2}
    header = {"board": "b", "run": "1", "start_ms": 0, "settings": settings | {"profile": profile}}
    run = parse_run(chunk(2, 1, json.dumps(header).encode()) + chunk(2, 99, b"new kind"), "later")
    assert run.profile == Profile(top_speed_mps=0.3)
    assert run.damaged_bytes == 0


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"time,distance\n0,1\n", "is not a Stopline run log"),
        (chunk(1, 4, b""), "has lost its header"),
        (chunk(3, 1, b"{}"), "newer Stopline"),
        (chunk(1, 1, b"[]"), "does not follow the log format"),
        (
            RunWriter(Profile()).data() + RunWriter(Profile(), board="b").data(),
            "more than one run",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_log_is_refused_in_one_line_with_its_cause(data, cause):
    with pytest.raises(StoplineError, match=f"^x.stoplog [^\n]*{cause}[^\n]*$"):
        parse_run(data, "x.stoplog")


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(reader.MAX_BYTES + 1)
    with pytest.raises(StoplineError, match="limit"):
        read_run(tmp_path / "huge")


def test_the_sizes_written_as_constants_fit_their_layouts():
    assert struct.calcsize(link.REQUEST) + 2 == link._REQUEST_BYTES
    assert struct.calcsize(link.ANSWER) == link._ANSWER_BYTES
    assert struct.calcsize(link.ANSWER.removesuffix("4h")) == link._DISTANCES_AT

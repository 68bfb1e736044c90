"""The same data twice count once, and nothing that only one copy holds is lost."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stopline import codes
from stopline.log import recorder
from stopline_host.errors import StoplineError
from stopline_host.evaluation.evaluate import Options, evaluate
from stopline_host.evaluation.views.verdict import verdict
from stopline_host.runs.blocks import chunks
from stopline_host.runs.reader import join_logs, read_log, read_run
from support.corridor import Corridor, at_a_wall
from support.exports import export_runs
from support.logs import assert_faithful, steps_of


def parked_then_a_bump():
    """The sensor sees a far wall, over the top of what is hit."""
    robot = Corridor(1).go(0, 60, sees=7)
    for _ in range(150):
        robot.go(25, 0.02, sees=6 + robot.gap_m, bumper=True)
    return robot


def blocks_of(robot):
    return [chunk.payload for chunk in chunks(robot.writer.data()) if chunk.kind == recorder.BLOCK]


def save_part(robot, path, blocks, live):
    """A live copy has no final position, and marks each block as a possible gap."""
    header, *_, end = chunks(robot.writer.data())
    with path.open("wb") as file:
        recorder.write_chunk(file.write, recorder.HEADER, header.payload)
        for block in blocks:
            if live:
                recorder.write_chunk(file.write, recorder.GAP, recorder.NOT_SENT)
            recorder.write_chunk(file.write, recorder.BLOCK, block)
        recorder.write_chunk(file.write, recorder.END, b"" if live else end.payload)
    return path


def test_a_long_live_copy_does_not_hide_a_bump_that_only_the_pulled_one_holds(tmp_path):
    robot = parked_then_a_bump()
    blocks = blocks_of(robot)
    save_part(robot, tmp_path / "live.stoplog", blocks[:-2], live=True)
    save_part(robot, tmp_path / "00001.stoplog", blocks[:1] + blocks[-2:], live=False)
    assert evaluate([tmp_path / "live.stoplog"]).hits == []
    result = evaluate([tmp_path])
    assert (len(result.hits), result.views[0].matrix.fn, result.incomplete) == (1, 1, 0)
    assert result.notes == ["live.stoplog holds the same run as 00001.stoplog, so it counts once."]


LONG = Corridor(30).go(25, 55)


@given(data=st.data())
def test_joined_copies_hold_each_step_of_either_once(tmp_path_factory, data):
    folder, blocks = tmp_path_factory.mktemp("copies"), blocks_of(LONG)
    kept = st.sets(st.sampled_from(range(len(blocks))), min_size=1)
    pulled, live = ([blocks[n] for n in sorted(data.draw(kept))] for _ in range(2))
    live[-1] = live[-1][: data.draw(st.integers(72, 2048))]
    paths = [
        save_part(LONG, folder / "pulled.stoplog", pulled, live=False),
        save_part(LONG, folder / "live.stoplog", live, live=True),
    ]
    joined = join_logs([read_log(path) for path in data.draw(st.permutations(paths))])
    assert joined.step.tolist() == sorted({*read_run(paths[0]).step, *read_run(paths[1]).step})
    assert_faithful(joined, steps_of(LONG.writer.run()))
    assert not joined.end_lost


@pytest.mark.parametrize("whole", ["a", "b"])
def test_a_sound_copy_makes_up_for_a_damaged_one(tmp_path, whole):
    data = LONG.writer.data()
    for name in "ab":
        damaged = data[:3000] + b"?" + data[3001:-9]
        (tmp_path / f"{name}.stoplog").write_bytes(data if name == whole else damaged)
    result = evaluate([tmp_path])
    assert (result.incomplete, len(result.notes)) == (0, 1)


def test_a_live_copy_does_not_vouch_for_a_run_whose_end_was_lost(tmp_path):
    save_part(LONG, tmp_path / "live.stoplog", blocks_of(LONG)[:2], live=True)
    (tmp_path / "1.stoplog").write_bytes(LONG.writer.data()[:-100])
    assert "could hide a miss" in verdict(evaluate([tmp_path])).text


@pytest.mark.parametrize("labels", ["a.labels", "b.labels.txt"])
def test_labels_beside_either_copy_of_a_run_overrule_its_marks(tmp_path, labels):
    for name in ("a.stoplog", "b.stoplog"):
        at_a_wall().go(0, 1, events=codes.MARK_FALSE_ALARM).save(tmp_path / name)
    (tmp_path / labels).write_text("4.3 miss")
    result = evaluate([tmp_path])
    assert (result.views[0].matrix[:3], len(result.notes)) == ((0, 0, 1), 1)


def test_a_table_and_its_labelled_copy_count_once(tmp_path):
    export_runs([at_a_wall(shadow=True).save(tmp_path / "runs/1.stoplog")], tmp_path / "a.csv")
    (tmp_path / "b.csv").write_bytes((tmp_path / "a.csv").read_bytes())
    (tmp_path / "b.labels").write_text("1-2 needed")
    plain, labelled, both = (
        evaluate([tmp_path / f"{name}.csv" for name in names]).views[0].matrix
        for names in ("a", "b", "ab")
    )
    assert both == labelled != plain


def test_only_the_runs_that_are_given_too_are_left_out_of_an_export(tmp_path):
    late = at_a_wall(shadow=True).go(25, 0.02, events=codes.LATE).go(25, 1)
    paths = [
        robot.save(tmp_path / f"runs/{number}.stoplog")
        for number, robot in enumerate([late, at_a_wall(3.5, shadow=True)])
    ]
    export_runs(paths, tmp_path / "all.csv")
    export_runs(paths[1:], tmp_path / "second.csv")

    def matrix(*inputs):
        return evaluate(inputs).views[0].matrix

    assert matrix(tmp_path / "all.csv", *paths) == matrix(*paths)
    # Its rows then have later times, whose rounding can tip a reading that lies on the line.
    second = pytest.approx(matrix(tmp_path / "second.csv", paths[0]), abs=1)
    assert matrix(tmp_path / "all.csv", paths[0]) == second


def test_an_export_keeps_the_bump_and_the_marks_of_its_run(tmp_path):
    def scored(robot):
        export_runs([robot.save(tmp_path / "1.stoplog")], tmp_path / "1.csv")
        return evaluate([tmp_path / "1.csv"], Options(per="encounter"))

    assert verdict(scored(parked_then_a_bump())).text.startswith("The robot hit something")
    robot = Corridor(7).go(25, 2)
    robot.writer.step(robot.now_ms - 10, codes.NO_READING, 0, 0, 0, 25, 25, codes.MARK_MISS)
    assert scored(robot.go(25, 1)).views[0].matrix.fn == 1


def test_an_edited_export_beside_its_run_is_never_taken_in_silence(tmp_path):
    run = at_a_wall(shadow=True).save(tmp_path / "runs/1.stoplog")
    export_runs([run], table := tmp_path / "1.csv")
    header, *rows = table.read_text("utf-8-sig").splitlines()
    table.write_text("\n".join([header, *rows[20:]]))
    assert "edited export" in evaluate([run, table]).notes[0]
    table.write_text("\n".join([f"{header},label", *(f"{row},0" for row in rows)]))
    with pytest.raises(StoplineError, match="labels of its own"):
        evaluate([run, table])

import random
from datetime import date

import pytest

from stopline_host.board.pull import describe_pull, pull_runs
from stopline_host.commands.ports import reach
from stopline_host.errors import StoplineError
from stopline_host.runs.dates import pulled_on
from stopline_host.sim.port import configure

# Every byte that a terminal or the raw REPL treats specially, then noise.
RUN = bytes(range(256)) + b"\r\n\x04\x04>" + random.Random(1).randbytes(20_000)


def record(board, runs):
    board.run("if 'runs' not in os.listdir('/'): os.mkdir('/runs')")
    for name, data in runs.items():
        board.write(f"/runs/{name}", data)


def here(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*/*.stoplog")}


def test_runs_arrive_exactly_and_stay_on_the_board(board, tmp_path):
    runs = {"00001.stoplog": RUN, "00002.stoplog": b""}
    record(board, runs)
    counts = []
    pulled = pull_runs(board, tmp_path / "runs", progress=lambda *count: counts.append(count))
    assert pulled[0].path == tmp_path / "runs" / board.id / "00001.stoplog"
    assert here(tmp_path / "runs") == runs
    assert sum(more for more, _ in counts) == counts[0][1] == len(RUN)
    assert len(board.sizes("/runs")) == 2
    assert "00002.stoplog" in describe_pull(pulled, False).splitlines()[-1]  # why it is unreadable


def test_a_different_run_of_the_same_name_overwrites_nothing(board, tmp_path):
    for data, new in ((RUN, True), (RUN, False), (RUN[::-1], True), (RUN[::-1], False)):
        record(board, {"00001.stoplog": data})
        assert [run.new for run in pull_runs(board, tmp_path / "runs")] == [new]
    assert here(tmp_path / "runs") == {"00001.stoplog": RUN, "00001-2.stoplog": RUN[::-1]}


def test_a_run_damaged_on_the_cable_is_neither_saved_nor_deleted(board, tmp_path, monkeypatch):
    record(board, {"00001.stoplog": RUN})
    port = board.transport.serial
    read = port.read
    monkeypatch.setattr(port, "read", lambda size: read(size).replace(b"ABC", b"ABD"))
    with pytest.raises(StoplineError, match="damaged on its way"):
        pull_runs(board, tmp_path / "runs", delete=True)
    assert here(tmp_path / "runs") == {}
    assert board.sizes("/runs") == {"/runs/00001.stoplog": len(RUN)}


def test_a_run_that_cannot_be_saved_is_not_deleted(board, tmp_path):
    record(board, {"00001.stoplog": RUN})
    (tmp_path / "runs").write_text("a file in the folder's place")
    with pytest.raises(NotADirectoryError):
        pull_runs(board, tmp_path / "runs", delete=True)
    assert len(board.sizes("/runs")) == 1


def test_a_class_is_pulled_by_board_id_and_only_runs_are_deleted(stopline, tmp_path):
    expected, began = {}, date.today().isoformat()
    for name in ("sim:a", "sim:b"):
        with reach(name) as board:
            record(board, {"00001.stoplog": name.encode(), "notes.txt": b"mine"})
            expected[board.id] = name.encode()
    stopline("pull", "--all", "--port", "sim", "--delete")
    runs = list(tmp_path.glob("runs/*/*.stoplog"))
    assert {path.parent.name: path.read_bytes() for path in runs} == expected
    assert {pulled_on(path) for path in runs} <= {began, date.today().isoformat()}
    assert pulled_on(runs[0].with_stem("00002")) is None
    with reach("sim:a") as board:
        assert list(board.sizes("/runs")) == ["/runs/notes.txt"]


def test_a_nearly_full_flash_is_pointed_out_until_it_is_emptied(stopline):
    configure("sim", flash_kib=256)
    with reach("sim") as board:
        record(board, {"00001.stoplog": RUN * 2})
    assert (
        "goes unrecorded; run `stopline pull --delete`" in stopline("pull", "--port", "sim").stdout
    )
    assert "unrecorded" not in stopline("pull", "--port", "sim", "--delete").stdout

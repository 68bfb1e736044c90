import sys
from xml.etree import ElementTree

from stopline_host import demo
from stopline_host.commands.demo import demo as demo_command
from stopline_host.demo_picture import draw
from stopline_host.demo_room import go_round
from stopline_host.runs import read_run, replay
from support.simulated import in_process


def check(printed, out):
    assert printed.count("It touched nothing") == 2
    assert "guarded runs, per encounter (threshold 0.22" in printed
    assert "shadow, threshold 0.22" in printed
    assert "shadow runs" in (out / "report.html").read_text(encoding="utf-8")
    words = list(ElementTree.parse(out / "room.svg").getroot().itertext())
    assert {"box", "cushion", "table legs", "a pet crosses", "neuron"} <= set(words)
    runs = [read_run(path) for path in sorted(out.glob("runs/*/*.stoplog"))]
    assert [run.profile.shadow for run in runs] == [False] * 2 + [True] * 2
    for run in runs:
        assert run.notes() == []
        assert (replay(run).decision == run.decision).all()


def test_the_demo_deploys_drives_pulls_and_scores(stopline, tmp_path):
    check(stopline("demo", "--out", "my demo").stdout, tmp_path / "my demo")
    assert not (tmp_path / ".sim").exists()  # the user's own simulated robot is left alone


def test_without_a_pseudo_terminal_the_demo_runs_in_process(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(demo, "sys", type(sys)("sys"))
    demo.sys.platform = "win32"
    monkeypatch.setattr(demo, "SimRobot", None)
    demo_command(tmp_path)
    check(capsys.readouterr().out, tmp_path)


def test_a_touch_is_told(tmp_path):
    board = in_process(tmp_path)

    def run(program):
        board.world.add_thing(1.0, 0.6, 0.05, 0.0, "shoe")  # it answers no ping
        board.run(program, seconds=4)
        return ""

    tour = go_round(board.world, run, 0.5)
    assert tour.touched == {"shoe"}
    assert "It touched the shoe." in draw(tour)


def test_a_file_in_the_way_is_reported_before_any_driving(stopline, tmp_path):
    (tmp_path / "taken").write_text("mine")
    done = stopline("demo", "--out", "taken", status=2)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert (tmp_path / "taken").read_text() == "mine"

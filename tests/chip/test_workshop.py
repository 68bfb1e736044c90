"""The board's side of `check` and `calibrate`, with a real heap and real PIO."""

import ast
import json
from pathlib import Path

import pytest

from stopline import codes
from stopline_host.commands import checking
from stopline_host.config import parse_robot, write_robot
from stopline_host.runs import parse_run
from stopline_host.workshop.calibrate import PRESS_TO_READY_S, START, preparation
from stopline_host.workshop.fit import fit_calibration
from support.chip_rig import ROBOTS, Rig, at_repl
from support.workshop import curve_errors


def test_the_probe_hears_the_wall_and_tells_the_brake_from_coasting():
    rig = at_repl(gap_m=1.0, noise=False)
    rig.world.lift()
    readings, (driven, braked), (_, coasted) = ast.literal_eval(
        rig.exec(
            f"import stopline.workshop.probe as p\nw = {rig.settings['wiring']}\n"
            "print((p.listen(w['ranges'][0]), p.spin(w, 1, -1), p.spin(w, 1, -1, True)))"
        )
    )
    assert len(readings) >= 24
    assert all(status == codes.VALID and abs(mm - 1000) < 10 for _, status, mm in readings)
    assert driven[0] > 500 > -500 > driven[1]
    assert 0 < 2 * braked[0] < coasted[0]
    assert rig.braked


def test_check_passes_the_board_and_its_figures_are_the_chips_own(tmp_path, monkeypatch):
    rig = Rig(gap_m=1.0, noise=False)
    monkeypatch.chdir(tmp_path)
    write_robot(Path("robot.toml"), parse_robot(ROBOTS["hc-sr04"]))
    monkeypatch.setattr(checking, "check_parts", lambda *_: [])
    printed = rig.stopline("check")

    (saved,) = Path().glob("check-*.json")
    findings = json.loads(saved.read_text())["findings"]
    figures = {key: value for each in findings for key, value in each.get("figures", {}).items()}
    (reset_s,) = rig.resets
    true_ms = 1000 * (rig.braked_at_s(reset_s + 1e-4) - reset_s)
    assert figures["brakes_back_ms"] == pytest.approx(true_ms, abs=10)
    assert figures["held_off_ms"] >= 1000 * rig.flash_timing.erase_s
    assert 0.05 < figures["usual_step_ms"] <= figures["worst_step_ms"]
    print(printed)


def test_calibration_runs_give_a_safe_and_close_curve():
    config, rig = parse_robot(ROBOTS["hc-sr04"]), at_repl()
    rig.start(preparation(config) + START)
    for _ in range(3):
        rig.world.face_wall(2.0)
        rig.run(1)
        rig.press_bootsel()
        rig.run(PRESS_TO_READY_S)
    with rig.mpremote() as board:
        logs = [board.fs_readfile(f"/runs/{entry.name}") for entry in board.fs_listdir("/runs")]
    figures = fit_calibration([parse_run(bytes(log), "run") for log in logs]).figures
    profile = config.profile_for().with_figures(**figures)
    least_over_m, share_of_allowance = curve_errors(profile, rig.world.body.figures)
    assert least_over_m >= 0
    assert share_of_allowance <= 1
    assert not rig.world.state()["collisions"]
    assert not rig.resets

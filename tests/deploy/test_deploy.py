import json
import subprocess
import sys
from pathlib import Path

import pytest

from stopline_host.board import connect, deploy, flash
from stopline_host.board.deploy import TooOldError, deploy_to
from stopline_host.board.image import APP, BOOT, LIBRARY, MAIN, RP2040_MPY, library, read_app
from stopline_host.board.pull import pull_runs
from stopline_host.commands.deploying import Deployer
from stopline_host.commands.ports import reach
from stopline_host.config import edit_robot, kit_table, load_robot, parse_robot, write_robot
from stopline_host.errors import StoplineError
from stopline_host.model import Model, save_model
from stopline_host.neuron import Neuron, Rule
from stopline_host.runs import read_run
from stopline_host.sim.port import SimRobot

PICO = load_robot("pico-drv8833")


def test_an_unchanged_redeploy_writes_nothing_to_flash(switch_on):
    with switch_on() as robot, connect(robot.path) as board:
        board.write(BOOT, b"mine = 1\n")
        deploy_to(board, PICO, app=b"print(1)")
        erases = robot.world.state()["erases"]
        assert deploy_to(board, PICO, app=b"print(1)").installed.copied == []
        assert robot.world.state()["erases"] == erases > 0
        changed = deploy_to(board, PICO, shadow=True, app=b"print(1)").installed.copied
        assert changed == ["/stopline.json"]
        assert board.settings()["profile"]["shadow"]


def test_the_users_files_are_kept_and_their_boot_py_runs_after_the_brake(board):
    board.run("os.mkdir('/lib'); os.mkdir('/lib/stopline'); os.mkdir('/runs')")
    theirs = {
        "/main_old.py": b"an earlier copy",
        "/lib/mine.py": b"x = 1",
        f"{LIBRARY}/my_sensor.py": b"y = 2",
        "/runs/00001.stoplog": bytes(range(256)),
    }
    boot = b"import sys\r\nwas_braked = sys.modules['stopline.boot'].braked"
    for path, data in (theirs | {BOOT: boot, MAIN: b"print('mine')"}).items():
        board.write(path, data)
    assert deploy_to(board, PICO).installed.kept == {MAIN: "/main_old2.py"}
    assert board.evaluate("was_braked") is True
    assert board.read("/main_old2.py") == b"print('mine')"
    assert {path: board.read(path) for path in theirs} == theirs


def test_a_boot_py_that_would_keep_the_robot_from_starting_is_reported(board):
    board.write(BOOT, b"import my_wifi\n")
    with pytest.raises(StoplineError, match=r"boot\.py .* fails with ImportError.*my_wifi"):
        deploy_to(board, PICO)


def test_stale_code_that_would_be_imported_is_removed(board):
    deploy_to(board, PICO)
    clean = board.sizes(LIBRARY)
    board.write(f"{LIBRARY}/core/decide.py", b"raise SystemExit")
    board.write(f"{LIBRARY}/retired.mpy", b"M")
    deploy_to(board, PICO)
    assert board.sizes(LIBRARY) == clean
    board.write("/stopline.py", b"")
    with pytest.raises(StoplineError, match=r"/stopline\.py would hide"):
        deploy_to(board, PICO)


def test_an_app_is_replaced_freely_but_kept_if_edited_on_the_board(board):
    deploy_to(board, PICO, app=b"one = 1")
    assert deploy_to(board, PICO, app=b"two = 2").installed.kept == {}
    assert board.read(APP).startswith(b"two = 2\n")
    assert deploy_to(board, PICO).installed.kept == {}
    assert APP not in board.sizes("/")
    deploy_to(board, PICO, app=b"two = 2")
    board.write(APP, edited := board.read(APP).replace(b"two", b"six"))
    assert board.read(deploy_to(board, PICO).installed.kept[APP]) == edited


def test_an_app_waits_for_the_button(switch_on):
    app = b"from stopline import Robot\nimport time\n"
    app += b"with Robot() as robot:\n robot.drive(-0.5, -0.5)\n time.sleep(0.5)\n"
    with switch_on() as robot:
        with connect(robot.path) as board:
            deploy_to(board, PICO, app=app)
        robot.wait(1.5)
        assert robot.world.state()["wheel_m"] == pytest.approx([0, 0], abs=1e-4)
        robot.world.press_button()
        robot.wait(2)
        assert max(robot.world.state()["wheel_m"]) < -0.02


def test_an_app_that_cannot_compile_is_refused_with_its_line(tmp_path):
    (tmp_path / "app.py").write_text("# é\nx = 1\n", "utf-8-sig", newline="\r\n")
    assert read_app(tmp_path / "app.py") == "# é\nx = 1\n".encode()
    (tmp_path / "app.py").write_text("x = 1\nif x\n")
    with pytest.raises(StoplineError, match=r"app\.py, line 2: SyntaxError"):
        read_app(tmp_path / "app.py")


def test_xrpcodes_main_py_is_neither_replaced_nor_started(switch_on, capsys):
    main = b"open('/started', 'w').close()\n"
    with switch_on("xrp") as robot:
        with connect(robot.path) as board:
            board.write(MAIN, main)
        Deployer("xrp", {}, None, False).deploy(robot.path, False, None)
        robot.wait(1)
        with connect(robot.path) as board:
            assert board.read(MAIN) == main
            assert "/started" not in board.sizes("/")
    assert "main.py is left alone" in capsys.readouterr().out


def test_a_program_that_is_driving_brakes_and_saves_its_run_first(switch_on, tmp_path):
    with switch_on() as robot:
        with connect(robot.path) as board:
            deploy_to(board, PICO)
        robot.wait(1)
        robot.world.press_button()
        robot.wait(1)
        assert robot.world.state()["speed_mps"] > 0.1
        with connect(robot.path) as board:
            assert robot.world.state()["motors"] == ["brake", "brake"]
            (pulled,) = pull_runs(board, tmp_path)
    run = read_run(pulled.path)
    assert not run.end_lost
    assert (run.left_duty > 0).sum() > 20


@pytest.mark.parametrize(
    ("found", "change", "message"),
    [
        (
            {"platform": "esp32", "machine": "ESP32 module with ESP32"},
            {},
            "support an ESP32",
        ),
        ({}, kit_table("xrp"), "xrp is wired for the board 'xrp', but .* Raspberry Pi Pico"),
        ({"machine": "SparkFun XRP Controller with RP2350"}, {}, "choose its kit"),
        ({"machine": "Raspberry Pi Pico W with RP2040"}, {"button": 23}, "no free GPIO 23"),
        ({"version": (1, 24, 1)}, {}, "has MicroPython 1.24.1"),
        (
            {"machine": "SparkFun XRP Controller with RP2350", "version": (1, 28, 0)},
            kit_table("xrp") | {"bumper": {"pin": 44}},
            "bumper.pin: before 1.29",
        ),
        ({"mpy": 7 | 4 << 10}, {}, r"takes \.mpy 7\.0"),
    ],
)
def test_an_unsuitable_board_is_left_untouched(board, found, change, message):
    vars(board).update(found)
    with pytest.raises(StoplineError, match=message):
        deploy_to(board, parse_robot(kit_table("pico-drv8833") | change))
    assert board.sizes("/") == {}


def test_old_micropython_is_upgraded_with_the_image_of_the_board_itself(switch_on, monkeypatch):
    flashed, sent = [], []
    monkeypatch.setattr(deploy, "_image", lambda model, uf2: model.image)
    monkeypatch.setattr(deploy, "_flash", lambda *where: flashed.append(where) or "COM7")
    monkeypatch.setattr(deploy.Board, "enter_boot_mode", lambda board: sent.append(board.id))
    monkeypatch.setattr(flash, "find_drives", lambda: ["E:"] * len(sent))
    with switch_on(board="pico-w", version=[1, 22, 0]) as robot:
        with pytest.raises(TooOldError) as old, connect(robot.path) as board:
            deploy_to(board, PICO)
        with pytest.raises(TooOldError):
            deploy.upgrade_micropython(robot.path, old.value, None, lambda question: False)
        assert sent == []
        assert deploy.upgrade_micropython(robot.path, old.value, None, lambda _: True) == "COM7"
    assert flashed == [("E:", "RPI_PICO_W")]


@pytest.mark.parametrize("arch", [0, 4, 7, 11], ids=["bytecode", "RP2040", "RP2350", "RISC-V"])
def test_the_core_is_compiled_for_the_boards_own_processor(arch):
    files = library(RP2040_MPY & 1023 | arch << 10)
    header = files[f"{LIBRARY}/core/decide.mpy"]
    assert (header[:2], header[2] >> 2) == (b"M\x06", arch)
    assert all(path.endswith(".mpy") for path in files)


def test_a_class_gets_one_model_and_each_board_its_own_calibration(stopline):
    ids = {}
    for name in ("sim:a", "sim:b"):
        with reach(name) as board:
            ids[name] = board.id
    write_robot(Path("robot.toml"), PICO)
    edit_robot(Path("robot.toml"), {f"calibration.{ids['sim:b']}.brake_lag_s": 0.1})
    neuron = Neuron(threshold=0.4)
    save_model(Model(format=1, neuron=neuron, rule=Rule(), fitted_on=[]), Path("model.json"))

    printed = stopline("deploy", "--all", "--port", "sim", "--model", "model.json").stdout
    assert printed.count("copied and verified") == printed.count("stops about") == 2
    assert printed.count("assumes weak brakes") == printed.count("scaled to this robot's") == 1
    for name, lag_s in (("sim:a", 0.25), ("sim:b", 0.1)):
        with reach(name) as board:
            settings = board.settings()
        assert (settings["profile"]["brake_lag_s"], settings["neuron"]) == (lag_s, vars(neuron))
    assert "later than before" in stopline("deploy", "--port", "sim:a", "--shadow").stdout


def test_pins_are_never_guessed_for_a_real_board(stopline, tmp_path):
    assert "run `stopline init`" in stopline("deploy", "--port", tmp_path, status=2).stderr


def test_an_export_installed_with_mip_drives_and_stops(stopline):
    stopline("deploy", "--robot", "pico-drv8833", "--port", "sim", "--export", "out")
    assert len(json.loads(Path("out/package.json").read_text())["urls"]) > 10
    assert "not empty" in stopline("deploy", "--robot", "xrp", "--export", "out", status=2).stderr
    top = [f"out/{name}" for name in ("boot.py", "main.py", "stopline.brake", "stopline.json")]
    with SimRobot(pace="stepped") as robot:
        words = ["connect", robot.path, "mip", "install", "out/package.json", "+", "cp", *top, ":"]
        subprocess.run([sys.executable, "-m", "mpremote", *words], check=True, timeout=100)
        robot.world.power_cycle()
        robot.wait(1)
        robot.world.press_button()
        robot.wait(8)
        state = robot.world.state()
    assert (state["motors"], state["collisions"]) == (["brake", "brake"], [])
    assert 0.2 < state["gap_m"] < 0.7


def test_an_xrplib_program_is_refused_as_an_app(tmp_path):
    (tmp_path / "app.py").write_text("import stopline.xrp; stopline.xrp.protect()\n")
    with pytest.raises(StoplineError, match="run it from XRPCode"):
        read_app(tmp_path / "app.py")

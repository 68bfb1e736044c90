"""What one deploy sets, the next keeps."""

from datetime import date
from pathlib import Path

import pytest

from stopline_host.board import deploy
from stopline_host.commands.deploying import Deployer, asked_for
from stopline_host.commands.ports import reach
from stopline_host.config import load_robot, write_robot
from stopline_host.errors import StoplineError
from stopline_host.model import Model, save_model
from stopline_host.neuron import Neuron, Rule

TUNED = Neuron(bias=5.0, threshold=0.4)


@pytest.fixture
def deployed(switch_on, tmp_path, monkeypatch):
    """Deploys to one robot, and returns its settings and whether it has an app."""
    monkeypatch.chdir(tmp_path)
    save_model(Model(format=1, neuron=TUNED, rule=Rule(), fitted_on=[]), Path("model.json"))
    Path("app.py").write_text("print(1)")

    def run(robot="robot.toml", threshold=None, model=None, app=None, name=None, shadow=False):
        sim.wait(1)  # as between two typed commands, so that main.py has started
        Deployer(robot, asked_for(threshold, model, app), name, shadow).deploy(
            sim.path, False, None
        )
        sim.wait(1)
        with reach(sim.path) as board:
            return board.settings() | {"app": "/stopline_app.py" in board.sizes("/")}

    with switch_on() as sim:
        yield run


def test_a_threshold_model_app_and_name_are_kept_until_dropped_and_shadow_is_not(deployed):
    write_robot(Path("robot.toml"), load_robot("pico-drv8833"))
    first = deployed(model="model.json", app="app.py", name="Zoë", shadow=True)
    assert (first["neuron"], first["profile"]["shadow"]) == (vars(TUNED), True)
    deployed(threshold="0,3")
    kept = deployed()
    assert kept["neuron"] == vars(TUNED) | {"threshold": 0.3}
    assert (kept["app"], kept["name"], kept["profile"]["shadow"]) == (True, "Zoë", False)
    assert deployed(model="model.json")["neuron"] == vars(TUNED)  # a model brings its own
    deployed(model="none", app="none", name="none")
    plain = deployed()
    assert (plain["neuron"], plain["app"], plain["name"]) == (vars(Neuron()), False, None)
    assert load_robot() == load_robot("pico-drv8833")


def test_a_kit_gets_a_file_but_another_robots_file_is_not_touched(deployed, capsys):
    deployed("pico-drv8833")
    assert not Path("robot.toml").exists()
    deployed("pico-drv8833", threshold="0.3")
    assert deployed("pico-l298n", threshold="0.1")["neuron"]["threshold"] == 0.1
    assert "not remembered" in capsys.readouterr().out
    assert (load_robot().kit, load_robot().rule.threshold) == ("pico-drv8833", 0.3)


def test_a_remembered_file_is_found_from_any_folder_and_missed_by_name(deployed, monkeypatch):
    Path("robots").mkdir()
    write_robot(Path("robots/mine.toml"), load_robot("pico-drv8833"))
    deployed("robots/mine.toml", app="app.py")
    monkeypatch.chdir("robots")
    assert deployed("mine.toml")["app"]
    Path("../app.py").unlink()
    with pytest.raises(StoplineError, match=r"names the app \.\./app\.py, .* --app none"):
        deployed("mine.toml")


def test_a_deploy_that_fails_remembers_nothing(deployed):
    write_robot(Path("robot.toml"), load_robot("xrp"))
    with pytest.raises(StoplineError, match="is wired for"):
        deployed(threshold="0.3")
    assert load_robot() == load_robot("xrp")


@pytest.mark.parametrize("typed", ["22", "0", "1", "nan", "high", ""])
def test_a_threshold_that_is_no_probability_is_refused(typed):
    with pytest.raises(StoplineError, match="between 0 and 1"):
        asked_for(typed, None, None)


def test_settings_keep_their_date_until_they_change(board, monkeypatch):
    def deploy_on(day, **options):
        monkeypatch.setattr(deploy, "date", type("Day", (), {"today": lambda: date(2027, 1, day)}))
        copied = deploy.deploy_to(board, load_robot("pico-drv8833"), **options).installed.copied
        return board.settings()["deployed"], bool(copied)

    assert deploy_on(1) == ("2027-01-01", True)
    assert deploy_on(2) == ("2027-01-01", False)
    assert deploy_on(3, shadow=True) == ("2027-01-03", True)

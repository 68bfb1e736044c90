import json
import re
import tomllib
import zlib
from pathlib import Path

import pytest

from stopline_host.config import (
    KITS,
    brake_file,
    edit_robot,
    kit_table,
    load_robot,
    parse_robot,
    settings_document,
    settings_file,
    write_robot,
)
from stopline_host.config.chips import MODELS, fits
from stopline_host.config.mistakes import keys_of
from stopline_host.config.schema import RobotConfig
from stopline_host.errors import StoplineError
from stopline_host.neuron import Rule
from stopline_host.profile import Profile

GOLDEN = Path(__file__).with_name("robot-format-1.toml")
DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def path(tmp_path):
    write_robot(tmp_path / "robot.toml", load_robot("pico-drv8833"))
    return tmp_path / "robot.toml"


def test_a_format_1_file_keeps_its_meaning():
    config = load_robot(GOLDEN)
    assert config.wiring() == {
        "motors": {
            "bridge": "three-pin", "left": [6, 7, 10], "right": [8, 9, 11], "left_reversed": True,
            "right_reversed": False, "brake_level": 0, "pwm_hz": 1000, "standby": 12,
        },
        "ranges": [{
            "name": "front", "facing_deg": 0,
            "sensor": "vl53l1x", "i2c": 1, "sda": 2, "scl": 3, "xshut": 13, "interrupt": None,
        }],
        "encoders": {
            "kind": "quadrature", "left": [18, 19], "right": [20, 21],
            "left_reversed": False, "right_reversed": True,
        },
        "switches": [
            {"name": "bumper", "kind": "bumper", "pin": 14, "facing_deg": 0, "pressed_level": 1}
        ],
        "brake_output": {"pin": 15, "active_level": 0},
        "link": {"uart": 1, "tx": 4, "rx": 5, "baud": 57600},
        "servo": None,
        "button": 22,
        "button_level": 0,
        "led": 26,
    }  # fmt: skip
    assert (config.stop_rule(), config.cruise_percent) == (Rule(0.3, 1.0), 40)
    expected = {
        "top_speed_mps": 0.9, "start_duty": 0.1, "creep_duty": 0.35, "motor_lag_s": 0.15,
        "brake_lag_s": 0.2, "brake_decel_mps2": 2.5, "sensor_period_s": 0.05,
        "sensor_delay_s": 0.04, "sensor_reach_m": 1.5, "sensor_blind_m": 0.05,
        "sensor_noise_m": 0.02, "metres_per_count": pytest.approx(0.0005),
    }  # fmt: skip
    assert config.profile_for() == config.profile_for().with_figures(**expected)


def test_a_calibration_applies_only_to_its_board():
    config = load_robot(GOLDEN)
    own, other = config.profile_for("e6614103e7452d2f"), config.profile_for("0123")
    assert (own.brake_lag_s, own.metres_per_count, own.top_speed_mps) == (0.08, 0.0006, 0.9)
    assert other.brake_lag_s == 0.2


@pytest.mark.parametrize("source", [*KITS, GOLDEN], ids=lambda source: Path(source).stem)
def test_a_written_file_reads_back_as_the_same_robot(source, tmp_path):
    write_robot(tmp_path / "robot.toml", load_robot(source))
    assert load_robot(tmp_path / "robot.toml") == load_robot(source)


@pytest.mark.parametrize("kit", KITS)
def test_a_kit_gives_checksummed_settings_with_its_rule(kit):
    checksum, body = settings_file(settings_document(load_robot(kit))).split(b"\n")
    assert int(checksum, 16) == zlib.crc32(body)
    margin_m, headway_s = (1.0, 1.0) if kit == "demo" else (0.2, 0.5)
    assert json.loads(body)["rule"] == {"margin_m": margin_m, "headway_s": headway_s}


@pytest.mark.parametrize(
    ("kit", "levels"),
    [
        ("pico-drv8833", {6: 1, 7: 1, 8: 1, 9: 1}),
        ("pico-l298n", {6: 1, 7: 1, 8: 1, 9: 1, 10: 1, 11: 1}),
        ("maker-pi-rp2040", {8: 0, 9: 0, 10: 0, 11: 0}),
        ("picogo", dict.fromkeys(range(16, 22), 1)),
        ("sunfounder-4wd", dict.fromkeys(range(10, 18), 1)),
        ("freenove-4wd", dict.fromkeys([6, 7, 8, 9, 18, 19, 20, 21], 0)),
        ("xrp-beta", {7: 0, 15: 0}),
        ("xrp", {32: 1, 33: 1, 34: 1, 35: 1}),
    ],
)
def test_a_kit_brakes_as_its_datasheet_says(kit, levels):
    lines = brake_file(load_robot(kit).wiring()).splitlines()
    assert dict(map(int, line.split()) for line in lines) == levels


LIDAR = {"sensor": "tf-luna", "tx": 4, "rx": 5}
SONAR = {"sensor": "hc-sr04", "trigger": 2, "echo": 3}
TOF = {"sensor": "vl53l1x", "sda": 4, "scl": 5}
REAR = {"name": "rear", "facing_deg": 180}


@pytest.mark.parametrize(
    ("table", "change", "message"),
    [
        ("range", {"echo": 7}, "GPIO 7 is used by both motors.left and range.echo"),
        ("encoders", {"left": [10, 10]}, "GPIO 10 is used by both"),
        ("range", {"echo": 25}, "GPIO 25 is used by both led and range.echo"),
        ("range", {"echo": 30}, "has no free GPIO 30"),
        ("motors", {"right": [22, 9]}, "GPIO 6 and 22 share one PWM output"),
        ("motors", {"bridge": "three-pin"}, "three-pin takes [IN1, IN2, ENABLE]"),
        ("motors", {"left_reversd": True}, "did you mean 'left_reversed'?"),
        ("motors", {"cruise_percent": 40}, "move it above the first [table]"),
        ("motors", {"left_reversed": "false"}, "motors.left_reversed is 'false'"),
        ("motors", {"left": ["GP6", "GP7"]}, "motors.left is 'GP6'; it should be a valid integer"),
        ("range", {"sensor": "vl53l4cd"}, "'vl53l1x'"),
        ("range", {"sensor": "tf-luna"}, "the tf-luna needs `tx`"),
        ("range", {"sda": 4}, "the hc-sr04 has no `sda` pin"),
        ("encoders", {"wheel_diameter_mm": 0.065}, "wheel_diameter_mm is 0.065"),
        (None, {"margin_m": 0.3}, "move it under [rule]"),
        (None, {"rule": {"margin_cm": 30}}, "did you mean 'margin_m'?"),
        (None, {"rule": {"margin_m": float("nan")}}, "rule.margin_m is nan"),
        (None, {"bumpers": {"pin": 14}}, "did you mean 'bumper'?"),
        (None, {"bumper": 14}, "bumper is 14; it should be a valid [table]"),
        (None, {"button": "GP14"}, 'button is \'GP14\'; give a GPIO number, "bootsel" or "none"'),
        (None, {"calibration": {"ab": {"brake_lag": 1}}}, "did you mean 'brake_lag_s'?"),
        (None, {"range": LIDAR | {"tx": 5, "rx": 4}}, "no UART has tx on GPIO 5 and rx on 4"),
        (None, {"range": LIDAR | {"rx": 1}}, "no UART has tx on GPIO 4 and rx on 1"),
        (None, {"range": {"sensor": "vl53l1x", "sda": 4, "scl": 3}}, "no I2C bus has sda"),
        (None, {"range": LIDAR, "link": {"tx": 20, "rx": 21}}, "both on UART 1"),
        (None, {"board": "pico-w", "button": 23}, "the Raspberry Pi Pico W has no free GPIO 23"),
        (None, {"range": [SONAR, LIDAR]}, "two sensors are named 'front'"),
        (None, {"range": [SONAR] * 5}, "there are 5 sensors"),
        (None, {"range": []}, "there are 0 sensors"),
        (
            None,
            {"range": [SONAR, SONAR | REAR]},
            "by both range.front.trigger and range.rear.trig",
        ),
        (None, {"range": [LIDAR, LIDAR | REAR | {"tx": 20, "rx": 21}]}, "both on UART 1"),
        (None, {"range": [TOF, TOF | REAR]}, "both on I2C bus 0; to share it"),
        (None, {"range": [TOF | {"xshut": 2}, TOF | REAR]}, "each its own `xshut`"),
        (None, {"range": [TOF | {"xshut": 2}, TOF | REAR | {"xshut": 2}]}, "GPIO 2 is used by"),
        (
            None,
            {"range": [TOF | {"xshut": 2}, TOF | REAR | {"xshut": 3, "scl": 17}]},
            "the same `sda`",
        ),
        (None, {"range": SONAR | REAR}, "no sensor looks ahead"),
        (None, {"range": [SONAR | {"facing_deg": 40}, LIDAR | REAR]}, "no sensor looks ahead"),
        (None, {"range": [SONAR, LIDAR | REAR | {"facing_deg": 270}]}, "(sensor 2 of 2) is 270"),
        (None, {"range": [SONAR, LIDAR | {"name": 'a"b'}]}, "is no name"),
        ("range", {"facing": 40}, "did you mean 'facing_deg'?"),
        ("range", {"sensor_reach_m": 1}, "here it is called 'reach_m'"),
        (None, {"rule": {"threshold": 22}}, "rule.threshold is 22"),
        (None, {"name": "two\nlines"}, "is no name"),
        ("motors", {"sda": 4, "scl": 5}, "does not support an I2C motor board"),
        ("motors", {"bridge": "PCA9685"}, "does not support an I2C motor board"),
        ("motors", {"bridge": "ESC"}, "does not support an ESC"),
        ("motors", {"esc_pin": 4}, "does not support an ESC"),
        ("motors", {"wheels": "mecanum"}, "does not support mecanum"),
        (None, {"board": "ESP32-S3"}, "does not support an ESP32"),
        (None, {"board": "nanoxrp"}, "does not support the NanoXRP"),
        (None, {"format": 2, "wings": 2}, "upgrade Stopline"),
        (None, {"profile": {"top_speed_mps": 600}}, "top_speed_mps is 600"),
    ],
)
def test_a_mistake_gets_one_line_with_its_cause(table, change, message):
    keys = kit_table("pico-drv8833")
    (keys[table] if table else keys).update(change)
    with pytest.raises(StoplineError, match=re.escape(message)) as raised:
        settings_document(parse_robot(keys))
    assert "\n" not in str(raised.value)
    assert ";" in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(path, encoding, newline):
    text = "# Zoë's robot, 65 mm Ø\n" + path.read_text().replace("pico-drv8833", "Zoë")
    text = text.replace("hc-sr04", "HC-SR04")
    path.write_text(text, encoding, newline=newline)
    assert load_robot(path) == load_robot("pico-drv8833").model_copy(update={"kit": "Zoë"})


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "motors is missing"),
        (b"[rule]\nmargin_m = 0,2\n", "line 2.*margin_m = 0,2"),
        (b"[range]\necho = 3\n[[range]]\n", r"write \[\[range\]\] above every one"),
        ("[rule]\nmargin_m =\u00a00.2\n".encode(), "has a no-break space"),
        (b"# filler\n" * 40_000, "is over 256 KiB"),
    ],
    ids=["empty", "decimal comma", "one [range] too", "pasted", "huge"],
)
def test_an_unreadable_file_is_refused_with_its_cause(path, data, message):
    path.write_bytes(data)
    with pytest.raises(StoplineError, match=message):
        load_robot(path)


def test_an_edit_keeps_every_other_line(path):
    path.write_text(path.read_text().replace("[motors]", "[motors]  # the blue board"))
    before = path.read_text().splitlines()
    edit_robot(path, {"motors.left_reversed": True, "calibration.00ff.brake_lag_s": 0.1})
    config = edit_robot(path, {"calibration.1234.brake_lag_s": 0.2})
    after = path.read_text().splitlines()
    assert [line.split()[0] for line in before if line not in after] == ["left_reversed"]
    assert "turns the wrong way" in path.read_text()
    assert config == load_robot(path)
    assert config.motors.left_reversed
    assert [config.profile_for(name).brake_lag_s for name in ("00ff", "1234")] == [0.1, 0.2]


def test_a_new_key_takes_the_line_that_was_kept_for_it_and_can_be_dropped(path):
    before = path.read_text().splitlines()
    assert edit_robot(path, {"rule.threshold": 0.3, "name": "Zoë"}).rule.threshold == 0.3
    changed = [
        (a, b) for a, b in zip(before, path.read_text().splitlines(), strict=True) if a != b
    ]
    assert [new.split("#")[0].strip() for _, new in changed] == ['name = "Zoë"', "threshold = 0.3"]
    assert edit_robot(path, {"rule.threshold": None, "name": None}) == load_robot("pico-drv8833")


def test_each_sensor_has_its_own_figures_and_sonars_take_turns(path):
    left = {"name": "left", "facing_deg": 40, "sensor": "hc-sr04", "trigger": 0, "echo": 1}
    keys = {
        "range": [left, LIDAR | REAR | {"reach_m": 4.0}, SONAR],
        "profile": {"sensor_blind_m": 0.05},
        "calibration": {"b1": {"sensor_period_s": 0.065, "top_speed_mps": 0.5}},  # with one sonar
    }
    write_robot(path, parse_robot(kit_table("pico-drv8833") | keys))
    config = edit_robot(path, {"range.left.noise_m": 0.02})
    profile = config.profile_for("b1")
    assert [(s.name, s.facing_deg, s.period_s, s.reach_m, s.blind_m) for s in profile.sensors] == [
        ("left", 40, 0.085, 2.5, 0.03), ("rear", 180, 0.01, 4.0, 0.2),
        ("front", 0, 0.085, 2.5, 0.05)
    ]  # fmt: skip
    assert [sensor.noise_m for sensor in profile.sensors] == [0.02, 0.015, 0.006]
    assert (profile.calibrated, config.profile_for("b2").calibrated) == (True, False)
    stored = json.loads(json.dumps(settings_document(config, board_id="b1")))
    assert Profile.from_stored(stored["profile"]) == profile


def test_a_bad_edit_writes_nothing(path):
    before = path.read_bytes()
    with pytest.raises(StoplineError, match="used by both"):
        edit_robot(path, {"range.echo": 6})
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("board", "accepted"),
    [
        ("pico", {"pico", "pico-w", "pico2", "pico2-w", "maker-pi-rp2040"}),
        ("maker-pi-rp2040", {"pico", "maker-pi-rp2040"}),
        ("xrp-beta", {"xrp-beta", "pico-w"}),
        ("xrp", {"xrp"}),
    ],
)
def test_wiring_fits_only_boards_with_the_same_pins(board, accepted):
    assert {name for name, model in MODELS.items() if fits(board, model.machine)} == accepted


def test_the_manual_names_every_key():
    page = (DOCS / "robot-toml.md").read_text()
    names = {key.rpartition(".")[2] for key in keys_of(RobotConfig)}
    assert not {name for name in names if not re.search(rf"[`\[]{name}\b", page)}


def test_the_manuals_three_sonars_fit_both_pico_kits():
    example = re.findall(r"```toml\n(.*?)```", (DOCS / "robot-toml.md").read_text(), re.S)[1]
    for kit in ("pico-drv8833", "pico-l298n"):
        assert len(parse_robot(kit_table(kit) | tomllib.loads(example)).ranges) == 3


def test_the_manuals_example_is_a_valid_file(tmp_path):
    example = re.search(r"```toml\n(.*?)```", (DOCS / "robot-toml.md").read_text(), re.S)[1]
    (tmp_path / "robot.toml").write_text(example)
    assert load_robot(tmp_path / "robot.toml").wiring()["ranges"][0]["uart"] == 1

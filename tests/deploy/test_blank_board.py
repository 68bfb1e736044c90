"""Installing MicroPython. A folder stands in for the boot drive, and another for the website."""

import errno
import io
import struct
from types import SimpleNamespace

import pytest

from stopline_host.board import deploy, flash
from stopline_host.config import load_robot
from stopline_host.config.chips import MODELS
from stopline_host.errors import StoplineError


def uf2(machine):
    """Two blocks, laid out as in Microsoft's UF2 specification, with the name across both."""
    contents = machine.encode().rjust(266).ljust(512)
    return b"".join(
        struct.pack("<8I", 0x0A324655, 0x9E5D5157, 0x2000, 256 * n, 256, n, 2, 0xE48BFF56)
        + contents[256 * n :][:256].ljust(476, b"\0")
        + struct.pack("<I", 0x0AB16F30)
        for n in range(2)
    )


PICO, PICO_W = uf2("Raspberry Pi Pico with RP2040"), uf2("Raspberry Pi Pico W with RP2040")


@pytest.fixture
def drive(tmp_path, monkeypatch):
    drive = tmp_path / "media" / "RPI-RP2"
    drive.mkdir(parents=True)
    info = "UF2 Bootloader v3.0\nModel: Raspberry Pi RP2\nBoard-ID: RPI-RP2\n"
    (drive / "INFO_UF2.TXT").write_text(info)
    monkeypatch.setattr(flash, "_MOUNTS", [str(tmp_path / "media" / "*")])
    monkeypatch.setattr(flash.time, "sleep", lambda seconds: None)
    monkeypatch.setattr(deploy, "find_ports", lambda: ["COM1"] + ["COM7"] * bool(images(drive)))
    return drive


@pytest.fixture
def website(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    monkeypatch.setattr(flash, "IMAGES_URL", (tmp_path / "site").as_uri() + "/")
    monkeypatch.setattr(flash.platformdirs, "user_cache_path", lambda *_, **__: tmp_path)
    return tmp_path / "site"


def images(drive):
    return [path.read_bytes() for path in drive.glob("*.uf2")]


def test_only_a_boot_drive_is_noticed(drive):
    (drive.parent / "HOLIDAY").mkdir()
    assert flash.find_drives() == [str(drive)]


def test_a_blank_board_gets_its_image_after_a_yes(drive, website):
    (website / "RPI_PICO_W-20250415-v1.25.0.uf2").write_bytes(PICO_W)
    config = load_robot("pico-l298n").model_copy(update={"board": "pico-w"})
    asked = []
    port = deploy.install_micropython(str(drive), config, None, lambda q: not asked.append(q))
    assert (port, images(drive)) == ("COM7", [PICO_W])
    assert "Raspberry Pi Pico W?" in asked[0]


@pytest.mark.parametrize("returns", [True, False])
def test_an_error_as_the_drive_vanishes_counts_only_if_the_board_stays_away(
    drive, monkeypatch, returns
):
    class Vanishing(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENXIO, "Device not configured")

    ports = iter([[], ["COM7"] * returns])
    monkeypatch.setattr(deploy, "find_ports", lambda: next(ports, []))
    monkeypatch.setattr(flash, "WAIT_S", 0.2)
    monkeypatch.setattr(flash, "Path", lambda *_: SimpleNamespace(open=lambda _: Vanishing()))
    if returns:
        assert deploy._flash(str(drive), PICO) == "COM7"
    else:
        with pytest.raises(StoplineError, match=r"failed \(Device not configured\)"):
            deploy._flash(str(drive), PICO)


@pytest.mark.parametrize("typed", ["n\n", "\n", ""])
def test_without_a_yes_nothing_is_written(drive, stopline, tmp_path, typed):
    (tmp_path / "pico.uf2").write_bytes(PICO)
    words = ("deploy", "--robot", "pico-l298n", "--port", drive, "--uf2", "pico.uf2")
    assert "nothing was installed" in stopline(*words, typed=typed, status=2).stderr
    assert images(drive) == []


@pytest.mark.parametrize(
    ("kit", "image", "message"),
    [
        ("xrp", PICO, "is an RP2040, but 'xrp' has an RP2350"),
        ("pico-l298n", PICO_W, "not MicroPython for the Raspberry Pi Pico;"),
        ("xrp-beta", PICO, "not MicroPython for the SparkFun XRP"),
        ("pico-l298n", PICO[:512], "not a whole UF2 file"),
        ("pico-l298n", PICO[512:], "not a whole UF2 file"),
        ("pico-l298n", b"<html>404</html>".ljust(1024), "not a whole UF2 file"),
    ],
    ids=["chip", "pico-w", "xrp-beta", "cut short", "no start", "web page"],
)
def test_the_wrong_image_is_never_written(drive, tmp_path, kit, image, message):
    (tmp_path / "a.uf2").write_bytes(image)
    with pytest.raises(StoplineError, match=message):
        deploy.install_micropython(str(drive), load_robot(kit), tmp_path / "a.uf2", lambda _: True)
    assert images(drive) == []


def test_a_download_that_fails_or_differs_is_not_kept(website, tmp_path):
    with pytest.raises(StoplineError, match="give it with --uf2"):
        flash.official_image(MODELS["pico"])
    (website / "RPI_PICO-20250415-v1.25.0.uf2").write_bytes(PICO)
    with pytest.raises(StoplineError, match="not the official file"):
        flash.official_image(MODELS["pico"])
    assert images(tmp_path) == []

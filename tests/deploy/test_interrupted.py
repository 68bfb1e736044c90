"""A deploy cut short leaves the old version, the new one, or a robot with no settings."""

import pytest

from stopline_host.board.deploy import deploy_to
from stopline_host.board.image import BOOT, LIBRARY, MAIN, SETTINGS, board_files
from stopline_host.board.install import install
from stopline_host.board.session import fingerprint
from stopline_host.config import load_robot, settings_document
from stopline_host.errors import StoplineError

OWN_BOOT, OWN_MAIN = b"print('my boot')\n", b"print('my main')\n"

# Real littlefs, on a flash that remembers each erase and program so that they can be replayed.
JOURNALLED_FLASH = """
import vfs
class Flash:
    def __init__(self, data):
        self.data, self.journal = bytearray(data), []
    def readblocks(self, block, buffer, offset=0):
        at = block * 4096 + offset
        buffer[:] = memoryview(self.data)[at:at + len(buffer)]
    def writeblocks(self, block, data, offset=0):
        at = block * 4096 + offset
        self.data[at:at + len(data)] = data
        self.journal.append((at, bytes(data)))
    def ioctl(self, request, block):
        if request == 6:
            self.writeblocks(block, b'\\xff' * 4096)
        return {4: len(self.data) // 4096, 5: 4096}.get(request, 0)
def mount(flash):
    vfs.umount('/')
    vfs.mount(vfs.VfsLfs2(flash, progsize=256), '/')
def after_each_cut(before, journal):
    cut, states = Flash(before), []
    for at, data in journal:
        for count in (len(data) // 2, len(data)):
            cut.data[at:at + count] = data[:count]
            mount(cut)
            state = {p: _scan(p) for p, size in _walk('', True).items()
                     if size is not None and not p.startswith('/.')}
            if state not in states:
                states.append(state)
    return states
flash = Flash(b'\\xff' * 4096 * 160)
vfs.VfsLfs2.mkfs(flash, progsize=256)
mount(flash)
"""


def contents(board):
    sizes = board.sizes("/", deep=True)
    return board.fingerprints([path for path, size in sizes.items() if size is not None])


def test_a_power_cut_during_any_flash_operation_leaves_no_mixture_that_drives(board):
    new_files = board_files(settings_document(load_robot("pico-drv8833")), board.mpy, b"app = 2")
    old_files = {path: b"old " + path.encode() for path in [*new_files, f"{LIBRARY}/gone.mpy"]}
    del old_files[BOOT]
    board.run(JOURNALLED_FLASH)
    install(board, old_files)
    board.write(BOOT, OWN_BOOT)
    board.write(MAIN, OWN_MAIN)
    old = contents(board)

    board.run("before, flash.journal = bytes(flash.data), []")
    install(board, new_files)
    new = contents(board)
    assert board.evaluate("len(flash.journal)") > 200
    board.silence_s = 100
    states = board.evaluate("after_each_cut(before, flash.journal)")

    assert [state for state in states if SETTINGS in state] == [old, new]
    assert len(states) > len(new_files)
    for state in states:
        assert fingerprint(OWN_MAIN) in state.values()
        assert state[BOOT] in (fingerprint(OWN_BOOT), fingerprint(new_files[BOOT] + OWN_BOOT))


def test_a_cable_pulled_before_any_command_leaves_the_old_version_and_a_redeploy_finishes(board):
    def version(number):
        paths = (f"{LIBRARY}/core/decide.mpy", f"{LIBRARY}/drivers/motors.mpy", SETTINGS)
        return {path: bytes([number]) * 4000 for path in paths}

    run, commands = board.run, []

    def run_until_pulled(code):
        if len(commands) == cut:
            raise ConnectionError
        commands.append(code)
        return run(code)

    for cut in range(100):  # noqa: B007 (read by run_until_pulled)
        install(board, version(1))
        old = contents(board)
        assert old == {path: fingerprint(data) for path, data in version(1).items()}
        commands.clear()
        board.run = run_until_pulled
        try:
            install(board, version(2))
            break
        except ConnectionError:
            pass
        finally:
            board.run = run
        board.soft_reset()
        assert old.items() <= contents(board).items()
    assert 10 < cut < 99
    assert contents(board) == {path: fingerprint(data) for path, data in version(2).items()}


def test_a_robot_without_settings_refuses_to_drive(board):
    deploy_to(board, load_robot("pico-drv8833"))
    board.run(f"os.remove({SETTINGS!r})")
    board.soft_reset()
    with pytest.raises(StoplineError, match="no Stopline settings"):
        board.run("from stopline import Robot\nwith Robot() as robot: robot.drive(1, 1)")


def test_a_full_flash_leaves_the_board_as_it_was(board):
    install(board, {f"{LIBRARY}/core/decide.mpy": b"old", SETTINGS: b"old"})
    board.run("with open('/big', 'wb') as f: f.write(bytes(4096 * (os.statvfs('/')[3] - 10)))")
    before = contents(board)
    with pytest.raises(StoplineError, match=r"is unchanged.*pull --delete"):
        deploy_to(board, load_robot("pico-drv8833"))
    assert contents(board) == before


def test_a_file_that_arrives_damaged_replaces_nothing(board):
    install(board, {SETTINGS: b"old"})
    run = board.run
    board.run = lambda code: run(code.replace("bmV3", "bmV4"))  # "new", in base64
    with pytest.raises(StoplineError, match="damaged on its way"):
        install(board, {SETTINGS: b"new"})
    assert board.read(SETTINGS) == b"old"

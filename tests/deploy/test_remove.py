import pytest

from stopline_host.board.deploy import deploy_to
from stopline_host.board.image import APP, BOOT, LIBRARY, MAIN, root_file
from stopline_host.board.install import users_boot
from stopline_host.board.remove import remove_from
from stopline_host.config import load_robot

PICO = load_robot("pico-drv8833")
RELEASED_LINE = b"import stopline.boot  # Brakes the motors after any reset; keep it first.\n"


def contents(board):
    return {path: size and board.read(path) for path, size in board.sizes("/", True).items()}


@pytest.mark.parametrize(
    "theirs",
    [
        {},
        {BOOT: b"mine = 1\r\n", MAIN: b"print(1)", "/main_old.py": b"2", "/lib/mine.py": b"3"},
        {"/main_old.py": b"never meant to start", "/runs/00001.stoplog": b"a run"},
    ],
    ids=["blank", "in use", "no main.py"],
)
def test_a_board_is_given_back_as_it_was(board, theirs):
    for path, data in theirs.items():
        if folder := path.rpartition("/")[0]:
            board.run(f"os.mkdir({folder!r})")
        board.write(path, data)
    before = contents(board)
    deploy_to(board, PICO, app=b"print(4)")
    deploy_to(board, PICO, app=b"print(5)")
    assert remove_from(board).found
    assert contents(board) == before
    assert not remove_from(board).found
    assert contents(board) == before


def test_what_the_user_wrote_since_the_deploy_stays(board):
    board.write(MAIN, b"first")
    deploy_to(board, PICO, app=b"print(4)")
    since = {MAIN: b"second", APP: b"edited", f"{LIBRARY}/my_sensor.py": b"mine"}
    for path, data in since.items():
        board.write(path, data)
    removed = remove_from(board)
    files = {path: data for path, data in contents(board).items() if data}
    assert files == since | {"/main_old.py": b"first"}
    assert set(removed.left) == files.keys() - {MAIN}


def test_deleting_the_package_by_hand_leaves_the_users_boot_py_working(board):
    board.write(BOOT, RELEASED_LINE + b"mine = 42\n")
    deploy_to(board, PICO)
    board.run(f"os.rename({LIBRARY!r}, '/bin')")
    board.soft_reset()
    assert (board.boot_error, board.evaluate("mine")) == (None, 42)


@pytest.mark.parametrize("ours", [root_file(BOOT), RELEASED_LINE])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_only_stoplines_lines_leave_boot_py(ours, newline):
    above, below = b"# mine\n", b"try:\n    import wifi\nexcept ImportError:\n    pass\n"
    saved = (above + ours + below).replace(b"\n", newline)
    assert users_boot(saved) == (above + below).replace(b"\n", newline)


def test_the_command_says_what_stays(stopline):
    stopline("deploy", "--port", "sim")
    assert "Stopline is removed" in stopline("remove", "--port", "sim").stdout
    assert "is not on the board" in stopline("check", "--port", "sim", status=2).stderr

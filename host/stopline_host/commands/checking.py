"""What `stopline check` asks and says."""

import json
import time
from collections.abc import Iterable
from contextlib import ExitStack

from stopline_host.board import Board, choose_port
from stopline_host.board.session import taken_over
from stopline_host.commands.console import ask
from stopline_host.commands.person import person_at
from stopline_host.commands.ports import plugged_in
from stopline_host.config.robot_file import RobotFile
from stopline_host.errors import NotMetError, StoplineError
from stopline_host.wording import count
from stopline_host.workshop import promises
from stopline_host.workshop.check import check_parts
from stopline_host.workshop.finding import Finding
from stopline_host.workshop.robot_file import find_robot_file

_RESET_S = 1.5
_TRIES = 10


def check_robot(port: str | None, kit_or_file: str | None) -> None:
    findings: list[Finding] = []

    def show(more: Iterable[Finding]) -> list[Finding]:
        """Returns the faults so far."""
        for finding in more:
            print(finding)
            findings.append(finding)
        return [finding for finding in findings if finding.verdict == "FAULT"]

    with ExitStack() as cable:
        name = choose_port(port)
        transport, sim = cable.enter_context(plugged_in(name))
        with taken_over(transport, name) as board:
            file, about = find_robot_file(board, kit_or_file), promises.describe_board(board)
            old_runs = set(board.sizes("/runs"))
            if miswired := show(check_parts(board, file.config, person_at(sim))):
                promises.save_findings(about, findings)
                raise _miswired(file, miswired)
            print("Now the board is timed, and made to reset itself. Leave the robot on its box.")
            show(promises.time_board(board))
        try:
            if sim:  # let main.py finish starting
                sim.wait(_RESET_S)
            promises.starve_watchdog(Board(transport, name))
            if sim:  # which has power only while its port is open
                sim.wait(_RESET_S)
                board = Board(transport, name, reset=False)
            else:
                cable.close()
                board = _after_its_reset(cable, port)
            faults = show([promises.after_the_reset(board)])
            if board.id == about["id"]:  # and not another that has taken its port
                promises.forget_runs(board, old_runs)
            board.leave()
        finally:
            path = promises.save_findings(about, findings)
    if faults:
        raise NotMetError(
            f"this board does not keep {count(len(faults), 'promise')} that safety depends on; "
            f"try an official MicroPython image and a plain boot.py, or report it with {path}"
        )
    print(f"No faults found; the figures are in {path}. Next, run `stopline calibrate`.")


def _after_its_reset(cable: ExitStack, port: str | None) -> Board:
    for _ in range(_TRIES):
        time.sleep(_RESET_S)
        try:
            name = choose_port(port)  # it may have another name now
            transport, _sim = cable.enter_context(plugged_in(name))
        except StoplineError:
            continue
        return Board(transport, name, reset=False)
    raise NotMetError(
        "the board's port did not come back after its watchdog reset; replug it, and check again"
    )


def _miswired(file: RobotFile, faults: list[Finding]) -> NotMetError:
    steps = "fix the wires" if not all(fault.changes for fault in faults) else ""
    if _offer_changes(file, faults):
        steps += f"{', ' * bool(steps)}run {file.deploy_command}"
    return NotMetError(
        f"{count(len(faults), 'fault')} found; {steps or 'fix as shown above'}, then check again"
    )


def _offer_changes(file: RobotFile, faults: list[Finding]) -> bool:
    changes = {key: value for fault in faults for key, value in fault.changes.items()}
    if not changes:
        return False
    print("With the wires as they are, these settings would be right:")
    for key, value in changes.items():
        print(f"  {key} = {json.dumps(value)}")
    if not ask(f"Write that to {file.path}?"):
        return False
    file.change(changes)
    return True

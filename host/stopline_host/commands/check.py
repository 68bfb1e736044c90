import json
from typing import TYPE_CHECKING

from stopline_host.commands.shared import Port, Robot
from stopline_host.errors import NotMetError
from stopline_host.wording import count

if TYPE_CHECKING:
    from stopline_host.config.robot_file import RobotFile
    from stopline_host.workshop.finding import Finding


def check(robot: Robot = None, port: Port = None) -> None:
    """Test the wiring, with the wheels off the ground."""
    from stopline_host.board import choose_port
    from stopline_host.board.session import taken_over
    from stopline_host.commands.person import person_at
    from stopline_host.commands.ports import plugged_in
    from stopline_host.workshop.check import check_parts
    from stopline_host.workshop.robot_file import find_robot_file

    name, findings = choose_port(port), []
    with plugged_in(name) as (transport, sim), taken_over(transport, name) as board:
        file = find_robot_file(board, robot)
        for finding in check_parts(board, file.config, person_at(sim)):
            print(finding)
            findings.append(finding)
    faults = [finding for finding in findings if finding.verdict == "FAULT"]
    if not faults:
        print("No faults found. Next, `stopline calibrate` measures the brakes.")
        return
    steps = "fix the wires" if not all(fault.changes for fault in faults) else ""
    if _offer_changes(file, faults):
        steps += f"{', ' * bool(steps)}run {file.deploy_command}"
    raise NotMetError(
        f"{count(len(faults), 'fault')} found; {steps or 'fix as shown above'}, then check again"
    )


def _offer_changes(file: "RobotFile", faults: "list[Finding]") -> bool:
    from stopline_host.commands.console import ask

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

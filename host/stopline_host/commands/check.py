from stopline_host.commands.shared import Port, Robot


def check(robot: Robot = None, port: Port = None) -> None:
    """Test the wiring and time the board, with the wheels off the ground."""
    from stopline_host.commands.checking import check_robot

    check_robot(port, robot)

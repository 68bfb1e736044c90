from stopline_host.commands.shared import Port, Robot


def calibrate(robot: Robot = None, port: Port = None) -> None:
    """Measure speed and brakes, in three guarded runs toward a wall."""
    from stopline_host.commands.calibrating import calibrate_robot

    calibrate_robot(port, robot)

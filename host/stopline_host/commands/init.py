from typing import Annotated

from typer import Option

from stopline_host.errors import StoplineError


def init(
    robot: Annotated[
        str | None,
        Option(metavar="KIT", help="A built-in kit, or `own` for your own parts. Default: ask."),
    ] = None,
) -> None:
    """Write robot.toml, and show how to wire the robot."""
    from stopline_host.commands.interview import interview
    from stopline_host.config import load_robot, write_robot
    from stopline_host.config.file import DEFAULT_PATH
    from stopline_host.config.wiring import wiring_table

    if not DEFAULT_PATH.exists():
        config = interview(robot)
        write_robot(DEFAULT_PATH, config)
        print(f"Wrote {DEFAULT_PATH}. If your pins differ, edit it and run `stopline init` again.")
    elif robot:
        raise StoplineError(f"{DEFAULT_PATH} exists already; rename it to start from a kit again")
    else:
        config = load_robot()
        print(f"{DEFAULT_PATH} exists already, and is unchanged. Its wiring:")
    print(f"\n{wiring_table(config)}\n\nNext: `stopline deploy`, then `stopline check`.")

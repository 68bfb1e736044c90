# Follow the wall on the left for two minutes. It needs a second sensor in robot.toml, with
# name = "left" and facing_deg = 90. Set the robot down beside the wall.
import time

from stopline import Robot

GAP_MM = 400
EFFORT = 0.5
STEP_S = 0.1


def clamp(value: float, most: float) -> float:
    return max(-most, min(value, most))


def turn_right(robot: Robot) -> None:
    # Turn on the spot until the way ahead is clear, and the left sensor looks square at the wall:
    # there its reading stops falling.
    robot.drive(0, 0)
    time.sleep(0.5)
    least_mm = wall_mm = (robot.distance_mm or GAP_MM) + 200
    for _ in range(40):
        robot.drive(0.5, -0.5)
        time.sleep(0.12)
        robot.drive(0, 0)  # a sonar is slow, so stop to look
        time.sleep(0.5)
        left_mm = robot.distances_mm["left"] or wall_mm
        if (robot.distance_mm or 9999) > wall_mm > left_mm > least_mm - 10:
            if not robot.latched:
                robot.resume()  # forget the wall that was ahead: we can hear that it is beside us
            return
        least_mm = left_mm


with Robot() as robot:
    start_ms = time.ticks_ms()
    last_mm = None
    while time.ticks_diff(time.ticks_ms(), start_ms) < 120_000:
        gap_mm = robot.distances_mm["left"]
        steer = 0  # above 0 turns left. With no wall in sight, go straight
        if gap_mm is not None and last_mm is not None:
            # Aim to close the difference slowly: a sonar loses a wall that it sees at a slant.
            wanted_mm = clamp(GAP_MM - gap_mm, 100) * 0.4 * STEP_S
            steer = clamp((gap_mm - last_mm - wanted_mm) * 0.004, 0.05)
        last_mm = gap_mm
        robot.drive(EFFORT - steer, EFFORT + steer)
        time.sleep(STEP_S)
        if robot.braking and not robot.latched:  # a fault or a bump waits for the button
            print("A corner:", robot.reason)
            turn_right(robot)
            last_mm = None

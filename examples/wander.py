# Explore a room for two minutes, turning away from whatever is near.
import random
import time

from stopline import Robot

SWING_S = 0.9
STEP_S = 0.05


def is_within(robot: Robot, gap_mm: int) -> bool:
    distance_mm = robot.distance_mm
    return distance_mm is not None and distance_mm < gap_mm


def explore(robot: Robot) -> None:
    # A sonar cannot hear a wall that it meets at a slant, so weave, to look from side to side.
    # Give up after a while, in case the robot is pushing at something that it never heard.
    left, right = 0.7, 0.3
    for swing in range(16):
        robot.drive(left, right)
        for _ in range(round((SWING_S if swing else SWING_S / 2) / STEP_S)):
            time.sleep(STEP_S)
            if robot.braking or is_within(robot, 400):
                return
        left, right = right, left


def turn_away(robot: Robot) -> None:
    # Always to the right: a robot that turns each way in turn never leaves a corner.
    # A turn also ends the memory of a thing that has fallen silent.
    robot.drive(0.45, -0.45)
    time.sleep(0.3)
    for _ in range(60):
        if not is_within(robot, 700):
            break
        time.sleep(STEP_S)
    time.sleep(random.uniform(0.15, 0.35))  # further still: silence may be a wall at a slant


def pause(robot: Robot) -> None:
    robot.drive(0, 0)
    time.sleep(0.4)


with Robot() as robot:
    start_ms = time.ticks_ms()
    while time.ticks_diff(time.ticks_ms(), start_ms) < 120_000:
        explore(robot)
        if not robot.latched:  # a fault or a bump waits for the button
            print("Turning away:", robot.reason, robot.distance_mm)
            pause(robot)
            turn_away(robot)
            pause(robot)

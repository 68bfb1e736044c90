# Drive up to 6 cm from whatever is ahead, as for a dock or a maze, and back away.
import time

from stopline import Robot

with Robot() as robot:
    with robot.close_up(gap_mm=60):  # it slows by itself as it nears
        robot.drive(0.6, 0.6)
        while not robot.braking:
            time.sleep(0.05)
        time.sleep(1)
        print("Arrived:", robot.distance_mm, "mm,", robot.reason)

    robot.drive(-0.4, -0.4)  # nothing looks behind, so keep it short
    time.sleep(1)

# Drive from a phone, through a Bluetooth serial module such as the HC-05 on GP0 and GP1.
# The phone repeats a letter while its key is held. If the letters stop, so does the robot.
import asyncio

from machine import UART, Pin

from stopline import Robot

MOVES = {b"F": (0.6, 0.6), b"B": (-0.5, -0.5), b"L": (-0.5, 0.5), b"R": (0.5, -0.5), b"S": (0, 0)}


async def report(robot: Robot) -> None:
    reason = None
    while True:
        if robot.reason != reason:
            reason = robot.reason
            print(reason)
        await asyncio.sleep(0.1)


async def main() -> None:
    async with Robot() as robot:
        radio = asyncio.StreamReader(UART(0, 9600, tx=Pin(0), rx=Pin(1)))
        reporter = asyncio.create_task(report(robot))
        while (letter := await radio.read(1)) != b"Q":
            if letter in MOVES:
                robot.drive(*MOVES[letter], timeout_s=0.5)
        reporter.cancel()


asyncio.run(main())

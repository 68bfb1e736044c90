"""Run by MicroPython: the store on real littlefs, set up as on rp2. Prints JSON."""

import json
import os
import sys

import micropython
import vfs

from stopline.log import store
from support.outing import Outing

BLOCK_BYTES = 4096
SETTINGS = sys.stdin.read()


class Flash:
    """NOR flash, with a journal of every erase and program."""

    def __init__(self, image):
        self.image = image
        self.journal = []

    def readblocks(self, block, buffer, offset=0):
        at = block * BLOCK_BYTES + offset
        buffer[:] = memoryview(self.image)[at : at + len(buffer)]

    def writeblocks(self, block, buffer, offset=0):
        for page in range(0, len(buffer), 256):
            self._change(block * BLOCK_BYTES + offset + page, bytes(buffer[page : page + 256]))

    def ioctl(self, operation, block):
        if operation == 6:
            self._change(block * BLOCK_BYTES, b"\xff" * BLOCK_BYTES)
        return {4: len(self.image) // BLOCK_BYTES, 5: BLOCK_BYTES}.get(operation, 0)

    def _change(self, at, data):
        self.journal.append((at, data))
        self.image[at : at + len(data)] = data


def mount(image):
    flash = Flash(image)
    vfs.umount("/")
    vfs.mount(vfs.VfsLfs2(flash, progsize=256), "/")
    return flash


def blank(kib):
    image = bytearray(b"\xff" * (kib * 1024))
    vfs.VfsLfs2.mkfs(Flash(image), progsize=256)
    return mount(image)


def start(buffer_kib=32):
    return Outing(
        json.loads(SETTINGS)["params"],
        lambda state, now_ms: store.Log(state, SETTINGS.encode(), "b0a2d", now_ms, buffer_kib),
    )


def files():
    found = {}
    for name in os.listdir("/runs") if "runs" in os.listdir("/") else ():
        with open("/runs/" + name, "rb") as file:
            found[name] = file.read().hex()
    return found


def power_cuts():
    """What a fresh boot finds after a cut before, or halfway through, each flash operation."""
    flash = blank(320)
    start().log.begin()  # an earlier run
    image = bytearray(flash.image)
    flash.journal.clear()
    robot = start()
    saves = []  # how many operations, and how many steps, each finished save had taken
    robot.log.begin()
    for seconds in 1, 25, 3:
        robot.cruise(seconds)
        robot.meet_wall()
        robot.save()
        saves.append((len(flash.journal), len(robot.steps)))
    robot.log.close()
    saves.append((len(flash.journal), len(robot.steps)))

    states, cuts = [], []
    for done, (at, data) in enumerate(flash.journal + [(0, b"")]):  # noqa: RUF005
        for length in 0, len(data) // 2:
            image[at : at + length] = data[:length]
            mount(bytearray(image))
            found = files()
            if found not in states:
                states.append(found)
            log = start().log
            log.begin()
            cuts.append((done, states.index(found), len(files()) - len(found), log.full))
        image[at : at + len(data)] = data
    return {"steps": robot.steps, "saves": saves, "states": states, "cuts": cuts}


def full_flash():
    """Runs of quiet driving and a stop, until one gets no file."""
    blank(232)
    braked = []
    while len(braked) == len(files()):
        robot = start()
        robot.cruise(20)
        braked.append(robot.meet_wall())
        robot.log.close()
    disk = os.statvfs("/")
    return {"files": files(), "braked": braked, "free_bytes": disk[0] * disk[3]}


def out_of_space():
    """The program's own file takes the room that a save had counted on."""
    blank(320)
    robot = start()
    robot.meet_wall()
    robot.save()
    robot.cruise(70)
    robot.meet_wall()
    disk = os.statvfs("/")
    with open("/big", "wb") as file:
        file.write(bytes(disk[0] * (disk[3] - 3)))
    store.os = type("os", (), {"statvfs": lambda _: disk})
    robot.save()
    full = robot.log.full
    os.remove("/big")
    robot.meet_wall()
    robot.log.close()
    return {"steps": robot.steps, "files": files(), "full": full}


def heap_locked():
    """Every path of the recorder, eviction included, with the heap locked as in an interrupt."""
    blank(320)
    robot = start()
    for _ in range(2):
        robot.cruise(15)
        robot.meet_wall()
        robot.step(-70)
    log = start(8).log
    micropython.heap_lock()
    for step in robot.steps:
        for slot in range(len(step)):
            log.state[slot] = step[slot]
        log.record()
        log.due()
    micropython.heap_unlock()
    log.close()
    return {"steps": robot.steps, "files": files()}


print(json.dumps(globals()[sys.argv[1]]()))

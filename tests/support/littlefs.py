"""A board's file system, made by a desktop MicroPython."""

import json
import subprocess

from stopline_host.sim.install import find_micropython

_MAKE = """
import json, sys, vfs

class Flash:
    image = bytearray(b"\\xff" * int(sys.argv[1]))

    def readblocks(self, block, buffer, offset):
        buffer[:] = self.image[block * 4096 + offset : block * 4096 + offset + len(buffer)]

    def writeblocks(self, block, buffer, offset):
        self.image[block * 4096 + offset : block * 4096 + offset + len(buffer)] = buffer

    def ioctl(self, request, block):
        if request == 6:
            self.writeblocks(block, b"\\xff" * 4096, 0)
        return {4: len(self.image) // 4096, 5: 4096}.get(request, 0)

vfs.VfsLfs2.mkfs(Flash(), progsize=256)
files = vfs.VfsLfs2(Flash(), progsize=256)
for path, data in json.load(sys.stdin).items():
    for end in range(1, len(path)):
        if path[end] == "/":
            try:
                files.mkdir(path[:end])
            except OSError:
                pass
    with files.open(path, "wb") as file:
        file.write(bytes.fromhex(data))
sys.stdout.buffer.write(Flash.image)
"""


def littlefs_image(files, size):
    data = json.dumps({path: content.hex() for path, content in files.items()}).encode()
    command = [find_micropython(), "-X", "heapsize=32M", "-c", _MAKE, str(size)]
    return subprocess.check_output(command, input=data)

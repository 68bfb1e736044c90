# Stands between the file system and the flash.
import rp2
import vfs

from ..emitters import const, micropython
from .keyboard import CTRL_C, press

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_ERASE_BLOCK = const(6)  # a block device's ioctl
Device = rp2.Flash


class GuardedDevice:
    # Takes the place of rp2.Flash. An erase holds off every interrupt for 45 to 400 ms, so the
    # brakes go on first. Writing a page takes 3 ms at most, and needs none.

    def __init__(self, **area: int) -> None:
        device: Any = Device(**area)
        self.readblocks = device.readblocks
        self._write = device.writeblocks
        self._ioctl = device.ioctl

    @micropython.native
    def writeblocks(self, block: int, buffer: bytearray, offset: "int | None" = None) -> object:
        if offset is None:
            return _braked(self._write, block, buffer)  # this form erases first
        return self._write(block, buffer, offset)

    @micropython.native
    def ioctl(self, request: int, block: int) -> object:
        if request == _ERASE_BLOCK:
            return _braked(self._ioctl, request, block)
        return self._ioctl(request, block)


@micropython.native
def _braked(erase: "Any", first: object, second: object) -> object:
    flash.hold_brakes(True)
    try:
        return erase(first, second)
    finally:
        flash.hold_brakes(False)


class Flash:
    # MicroPython runs scheduled callbacks from inside each read and write of the flash, and a
    # callback that then used a file would break littlefs's work in hand. So would the Ctrl-C that
    # it raises there. This stands between the two, to tell of the one and put off the other.

    def __init__(self) -> None:
        self.busy = False
        self.hold_brakes: Callable[[bool], object] = int  # a running robot puts its own here
        self._device = GuardedDevice()
        self.ioctl = self._device.ioctl

    def mount(self) -> None:
        # As MicroPython's own _boot.py does, but with larger reads, since each now costs a call.
        # No file may be open.
        files = vfs.VfsLfs2(self, readsize=256, progsize=256)  # type: ignore[arg-type]
        vfs.umount("/")
        vfs.mount(files, "/")

    @micropython.viper
    def readblocks(self, block: object, buffer: object, offset: object) -> object:
        # Viper, since an import makes hundreds of reads.
        self.busy = True
        try:
            self._device.readblocks(block, buffer, offset)
        except KeyboardInterrupt:
            press(CTRL_C)  # the read was done by then
        self.busy = False

    def writeblocks(self, block: int, buffer: bytearray, offset: int) -> object:
        self.busy = True
        try:
            return self._device.writeblocks(block, buffer, offset)
        except KeyboardInterrupt:
            # A write from PSRAM may be only part done, and the same bits can be written twice.
            status = self.writeblocks(block, buffer, offset)
            press(CTRL_C)  # it lands on the next jump, so none may follow here
            return status
        finally:
            self.busy = False


flash = Flash()
rp2.Flash = GuardedDevice  # type: ignore[assignment, misc]

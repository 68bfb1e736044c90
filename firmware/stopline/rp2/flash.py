# Stands between the file system and the flash.
import rp2
import vfs

from ..emitters import micropython
from .keyboard import CTRL_C, press

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Flash:
    # MicroPython runs scheduled callbacks from inside each read and write of the flash, and a
    # callback that then used a file would break littlefs's work in hand. So would the Ctrl-C that
    # it raises there. This stands between the two, to tell of the one and put off the other.

    def __init__(self) -> None:
        self.busy = False
        self._device: Any = rp2.Flash()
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

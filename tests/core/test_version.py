"""Stored runs replay exactly only on the core version that made them, so its decisions are pinned.

A digest that changes means that state.VERSION must go up. It does not say which of the two
behaviours is right: the tests of the rules do that.
"""

import hashlib

from stopline.core import state
from support.rough_drives import rough_drive, states


def test_whole_drives_are_decided_as_this_version_decides_them():
    digest = hashlib.sha256()
    for seed in range(30):
        for s in states(*rough_drive(seed, 800, wild=seed % 3 == 0)):
            digest.update(repr(s[state.INPUTS : state.FIELDS]).encode())
    assert (state.VERSION, digest.hexdigest()[:16]) == (2, "3dc0f4a241cfc914")

# SPDX-License-Identifier: MIT
"""The fields of 9P2000.L's messages."""

import os
import stat
import struct

HEADER = struct.Struct("<IBH")  # size, type and tag
MAX_MESSAGE = 1 << 19
_QID = struct.Struct("<BIQ")


class Fields:
    """Reads a request. Raises struct.error if it is too short."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    def numbers(self, layout: str) -> tuple[int, ...]:
        values = struct.unpack_from(f"<{layout}", self._data, self._at)
        self._at += struct.calcsize(f"<{layout}")
        return values

    def number(self, layout: str = "I") -> int:
        return self.numbers(layout)[0]

    def data(self, size: int) -> bytes:
        self._at += size
        if self._at > len(self._data):
            raise struct.error
        return self._data[self._at - size : self._at]

    def text(self) -> str:
        return os.fsdecode(self.data(self.number("H")))


def text(value: str) -> bytes:
    data = os.fsencode(value)
    return struct.pack("<H", len(data)) + data


def counted(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


class Qids:
    """Names files for the guest. Two file systems may have the same inode numbers."""

    def __init__(self) -> None:
        self._prefixes: dict[tuple[int, int], int] = {}

    def of(self, status: os.stat_result) -> bytes:
        high, low = divmod(status.st_ino, 1 << 40)
        prefix = self._prefixes.setdefault((status.st_dev, high), len(self._prefixes))
        kind = {stat.S_IFDIR: 0x80, stat.S_IFLNK: 0x02}.get(stat.S_IFMT(status.st_mode), 0)
        # Linux caches no file whose version is zero.
        version = (int(status.st_mtime) ^ status.st_size << 8) & 0xFFFFFFFF or 1
        return _QID.pack(kind, version, prefix << 40 | low)


def attributes(qid: bytes, status: os.stat_result) -> bytes:
    """The reply to Tgetattr, with all the basic fields."""
    times = (status.st_atime_ns, status.st_mtime_ns, status.st_ctime_ns, 0, 0)
    numbers = (
        *(status.st_mode, status.st_uid, status.st_gid, status.st_nlink, status.st_rdev),
        *(status.st_size, status.st_blksize, status.st_blocks),
        *(part for time in times for part in divmod(time, 10**9)),
    )
    return struct.pack("<Q", 0x7FF) + qid + struct.pack("<III5Q10q", *numbers)

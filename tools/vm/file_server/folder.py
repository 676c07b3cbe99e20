# SPDX-License-Identifier: MIT
"""What an export lets its guest reach. No symbolic link is ever followed here: the guest follows
them, and so reaches only what it could name."""

import collections
import contextlib
import errno
import os
import stat
import threading
from collections.abc import Iterator
from pathlib import Path

from ..view import Rule, View, is_public

Names = tuple[str, ...]  # a path in an export

_REFUSALS_KEPT = 64
_STAMPS_KEPT = 1 << 18


def failure(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def _path(names: Names) -> str:
    return "/" + "/".join(names)


class Folder:
    writable = False

    def __init__(self, top: Path) -> None:
        self._top = os.open(top, os.O_PATH | os.O_DIRECTORY)

    def shows(self, names: Names) -> bool:
        return True

    @contextlib.contextmanager
    def handle(self, names: Names) -> Iterator[int]:
        """An O_PATH descriptor, which is that of a link itself if the path ends in one."""
        if not self.shows(names):
            raise failure(errno.ENOENT)
        current = os.dup(self._top)
        try:
            for name in names:
                parent, current = current, os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=current)
                os.close(parent)
            yield current
        finally:
            os.close(current)

    def status(self, names: Names) -> os.stat_result:
        with self.handle(names) as handle:
            return os.fstat(handle)


class WritableFolder(Folder):
    writable = True


class ViewedFolder(Folder):
    """The host's whole tree, read-only, as far as a view shows it."""

    def __init__(self, view: View) -> None:
        super().__init__(Path("/"))
        self._view = view
        self._rules: dict[Names, Rule] = {}
        self._lock = threading.Lock()
        self._refused: collections.deque[Path] = collections.deque(maxlen=_REFUSALS_KEPT)
        self._stamps: dict[Names, object] = {}  # of each path, when the guest first saw it
        self.refresh()

    def shows(self, names: Names) -> bool:
        """A rule shows its own path, and decides about what is below it as far as the next."""
        above = self._rules[()]
        for length in range(1, len(names) + 1):
            rule = self._rules.get(names[:length])
            if rule not in (None, Rule.INHERIT):
                above = rule
            elif above is not Rule.ALL and not (
                above is Rule.PUBLIC and self._is_public(names[:length])
            ):
                if rule is None:
                    return False
                above = Rule.EMPTY
        return True

    def status(self, names: Names) -> os.stat_result:
        status = None
        try:
            status = super().status(names)
            return status
        finally:
            with self._lock:
                if len(self._stamps) < _STAMPS_KEPT:
                    self._stamps.setdefault(names, _stamp(status))
                if status is None and os.path.lexists(_path(names)):
                    self._refused.append(Path(_path(names)))

    def refused(self) -> list[Path]:
        with self._lock:
            return list(dict.fromkeys(reversed(self._refused)))

    def refresh(self) -> bool:
        """Take the view's rules again. Returns whether what the guest has seen has changed."""
        self._rules = {path.parts[1:]: rule for path, rule in self._view.rules().items()}
        with self._lock:
            before = self._stamps
            if len(before) == _STAMPS_KEPT:
                self._stamps = {}
            else:
                self._stamps = {names: self._stamp_now(names) for names in before}
            return self._stamps != before

    def _stamp_now(self, names: Names) -> object:
        with contextlib.suppress(OSError):
            status = os.lstat(_path(names))
            if self._stamps[names] is not None or self.shows(names):
                return _stamp(status)
        return None

    def _is_public(self, names: Names) -> bool:
        try:
            return is_public(os.lstat(_path(names)).st_mode)
        except OSError:
            return False


def _stamp(status: os.stat_result | None) -> object:
    """A folder's list is not cached."""
    if status is None:
        return None
    return status.st_ino, status.st_mode if stat.S_ISDIR(status.st_mode) else status.st_ctime_ns

# SPDX-License-Identifier: MIT
"""The cache of downloads and third-party builds, which all of a user's checkouts share.

Each part lives in `store/NAME-VERSION`, and the link `NAME` at the top says which version is in
use. A folder gets its name only when it is complete.
"""

import os
import re
import stat
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from . import files
from .shell import DevError, say


@dataclass(frozen=True)
class Release:
    """A version of a part, and how to put its files into an empty folder."""

    version: str
    unpack: Callable[[Path], None]


@dataclass(frozen=True)
class Part:
    """Something that is fetched once. Only `latest` and what it returns use the network."""

    name: str
    title: str
    megabytes: int  # of disk, with whatever is later built inside it
    latest: Callable[["Cache"], Release]
    pinned: str | None = None  # the version, if the checkout decides it and not the archive


def default_root() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "npu-stack"


def _private_plain_folder() -> Path:
    folder = Path(f"/var/tmp/npu-stack-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise DevError(
            f"{folder} is not yours alone; remove it, or set XDG_CACHE_HOME to a path "
            "without spaces or punctuation"
        )
    return folder


class Cache:
    def __init__(self, root: Path | None = None) -> None:
        self.root = (root or default_root()).resolve()
        self.store = self.root / "store"
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            # Kbuild and QEMU's configure resolve links, so only a real plain path will do.
            if not files.is_plain(self.root):
                self.store = _private_plain_folder() / files.short_hash(bytes(self.root))
                files.link(self.root / "store", self.store)
            self.store.mkdir(exist_ok=True)
        except OSError as error:
            raise DevError(
                f"cannot create the cache {self.root}: {error.strerror}; "
                "set XDG_CACHE_HOME to a folder that you can write"
            ) from error

    def lock(self, name: str) -> AbstractContextManager[None]:
        return files.lock(self.store / "locks" / name)

    def find(self, part: Part) -> Path | None:
        """The folder of the version in use, if there is one."""
        folder = (self.root / part.name).resolve()
        suits = part.pinned is None or folder.name.endswith(part.pinned)
        return folder if suits and folder.is_dir() else None

    def get(self, part: Part) -> Path:
        """The folder of the version in use, which is fetched if there is none."""
        if folder := self.find(part):
            return folder
        with self.lock(part.name):
            return self.find(part) or self._fetch(part)

    def update(self, part: Part) -> Path:
        """Move to the current version. A failure leaves the old one in use."""
        with self.lock(part.name):
            old = self.find(part)
            new = self._fetch(part)
            if old and old != new and old.parent == self.store:
                self._discard(old)
            return new

    def _fetch(self, part: Part) -> Path:
        release = part.latest(self)
        say(f"{part.title}: version {release.version}")
        folder = self.store / f"{part.name}-{re.sub(r'[^A-Za-z0-9.+-]', '_', release.version)}"
        if not folder.is_dir():
            partial = self.store / f"{part.name}.partial"
            files.remove_tree(partial)
            partial.mkdir()
            release.unpack(partial)
            partial.rename(folder)
        files.link(self.root / part.name, Path("store") / folder.name)
        return folder

    def _discard(self, folder: Path) -> None:
        doomed = folder.with_name(f"{folder.name}.old")
        files.remove_tree(doomed)
        folder.rename(doomed)
        files.remove_tree(doomed)

# SPDX-License-Identifier: MIT
"""Brings to the host what the command has left in the guest's scratch folders."""

import os
import re
import shutil
import stat
import tempfile
from pathlib import Path

from .errors import say
from .view import SCRATCH

_TMP = Path("/tmp")
_NAMES_SHOWN = 5


def _some(paths: list[Path]) -> str:
    names = [name if name.isprintable() else ascii(name) for name in map(str, paths)]
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _place(source: Path, destination: Path) -> None:
    """Fails with FileExistsError rather than replace anything."""
    if source.is_dir():
        destination.mkdir()
        for entry in source.iterdir():
            shutil.move(entry, destination)
        source.rmdir()
    else:
        with source.open("rb") as old, destination.open("xb") as new:
            shutil.copyfileobj(old, new)
        shutil.copymode(source, destination)
        source.unlink()


class Leftovers:
    """The guest is not trusted: it can make plain files and folders, in a new private folder."""

    def __init__(self, command: list[str]) -> None:
        self._command = list(command)
        self._folder: Path | None = None
        self._tops: set[Path] = set()  # as the guest names them
        self._dropped: list[Path] = []

    def expect(self, command: list[str]) -> None:
        """One more command may name files in /tmp."""
        self._command += [word for word in command if str(_TMP) in word]

    def receive(self, message: bytes) -> None:
        """Takes the data of a Kind.LEFTOVER. Raises ValueError if that is malformed."""
        name, mode_text, offset, content = message.split(b"\0", 3)
        path, mode = Path(os.fsdecode(name)), int(mode_text)
        tops = [place for place in (path, *path.parents) if place.parent in SCRATCH]
        if not tops or ".." in path.parts:
            raise ValueError
        if not stat.S_ISDIR(mode) and not stat.S_ISREG(mode):
            self._dropped.append(path)
            return
        self._tops.add(tops[0])
        copy = self._copy_of(path)
        (copy if stat.S_ISDIR(mode) else copy.parent).mkdir(parents=True, exist_ok=True)
        if stat.S_ISREG(mode):
            permissions = mode & 0o777 | 0o600
            with open(
                copy,
                "ab" if int(offset) else "wb",
                opener=lambda file, flags: os.open(file, flags, permissions),
            ) as stream:
                stream.write(content)

    def deliver(self) -> None:
        """Put in place what the command line names in /tmp, and say where the rest is."""
        kept = []
        for top in sorted(self._tops):
            if top.parent != _TMP or not self._is_named(top):
                if self._holds_a_file(top):
                    kept.append(top)
                continue
            try:
                _place(self._copy_of(top), top)
            except OSError as error:
                say(f"warning: cannot deliver {top}: {error.strerror}")
                kept.append(top)
        if kept:
            say(f"saved the guest's {_some(kept)} under {self._folder}")
        elif self._folder:
            shutil.rmtree(self._folder)
        if self._dropped:
            say(f"the guest left links or special files, which are lost: {_some(self._dropped)}")

    def _copy_of(self, path: Path) -> Path:
        if self._folder is None:
            self._folder = Path(tempfile.mkdtemp(prefix="npu-vm-"))
        return self._folder / path.relative_to("/")

    def _holds_a_file(self, path: Path) -> bool:
        copy = self._copy_of(path)
        return copy.is_file() or any(map(Path.is_file, copy.rglob("*")))

    def _is_named(self, path: Path) -> bool:
        whole = re.compile(rf"(?:(?<![\w./])|(?<=^-\w)){re.escape(str(path))}(?![\w.+-])")
        return any(map(whole.search, self._command))

# SPDX-License-Identifier: MIT
"""File operations that an interrupt cannot leave half done."""

import contextlib
import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from .shell import say

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = CHECKOUT / "build"


def version() -> str:
    text = (CHECKOUT / "CMakeLists.txt").read_text()
    found: str = re.findall(r"project\(npu-stack VERSION ([0-9.]+)", text)[0]
    return found


def is_plain(path: Path) -> bool:
    """Whether make and configure scripts, which quote nothing, can work under this path."""
    return re.fullmatch(r"[A-Za-z0-9_./+@-]+", str(path.resolve())) is not None


def short_hash(*parts: bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8, "little") + part)
    return digest.hexdigest()[:16]


def hash_files(files: Mapping[str, Path]) -> str:
    """A key for a set of files, by name and content."""
    return short_hash(*(name.encode() + b"\0" + files[name].read_bytes() for name in sorted(files)))


def _beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{os.getpid()}")


def write_if_changed(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Replace a file in one step. An equal file keeps its time, so nothing is rebuilt."""
    if path.is_file() and path.read_bytes() == content:
        return
    temporary = _beside(path)
    temporary.write_bytes(content)
    temporary.chmod(mode)
    temporary.replace(path)


def copy_if_changed(source: Path, destination: Path) -> None:
    write_if_changed(destination, source.read_bytes(), source.stat().st_mode & 0o777)


def append_once(path: Path, line: str) -> None:
    text = path.read_text()
    if line not in text.splitlines():
        write_if_changed(path, (text.rstrip("\n") + f"\n{line}\n").encode())


def link(path: Path, target: Path) -> None:
    """Point a symbolic link at a target in one step."""
    if path.is_symlink() and path.readlink() == target:
        return
    temporary = _beside(path)
    temporary.symlink_to(target)
    temporary.replace(path)


def remove_tree(path: Path) -> None:
    if path.exists():
        shutil.rmtree(path)


@contextlib.contextmanager
def lock(path: Path) -> Iterator[None]:
    """Exclude other runs. The kernel drops the lock if this process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another run that is working on {path.stem}")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield

# SPDX-License-Identifier: MIT
"""A third party's source tree with our changes, made anew from the pristine one each time."""

import contextlib
import filecmp
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import files, shell
from .shell import DevError

_PATCH = ("patch", "--strip=1", "--fuzz=0", "--forward", "--batch", "--no-backup-if-mismatch")


def _regular_files(tree: Path) -> set[Path]:
    return {
        path.relative_to(tree)
        for path in tree.rglob("*")
        if path.is_file() and not path.is_symlink() and "__pycache__" not in path.parts
    }


def _mirror(draft: Path, source: Path) -> None:
    wanted, present = _regular_files(draft), _regular_files(source)
    for name in present - wanted:
        (source / name).unlink()
    for name in wanted:
        if name not in present or not filecmp.cmp(draft / name, source / name):
            files.copy_if_changed(draft / name, source / name)


@contextlib.contextmanager
def applied(pristine: Path, patches: Sequence[Path], source: Path) -> Iterator[Path]:
    """Give a patched draft of `pristine` to add to, and then make `source` equal to the draft.

    Only the files that differ are written, so only they are rebuilt. If a patch fails, `source` is
    as it was. The draft's files are hard links: replace them, and never write into them.
    """
    draft = source.with_name("draft")
    files.remove_tree(draft)
    shutil.copytree(pristine, draft, symlinks=True, copy_function=os.link)
    try:
        for patch in patches:
            result = shell.attempt([*_PATCH, "--input", patch], cwd=draft)
            if result.returncode != 0:
                findings = (result.stdout + result.stderr).rstrip()
                raise DevError(f"{patch} does not apply to {pristine}:\n{findings}")
        yield draft
        _mirror(draft, source)
    finally:
        files.remove_tree(draft)

# SPDX-License-Identifier: MIT
"""What one run shares with its guest: what the user has asked for, and what the command needs."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from .errors import VmError, say
from .installations import Installations
from .layout import Layout
from .options import Options
from .view import ROOT, View

# --model=PATH, input=PATH, -IPATH and @PATH
_LABELLED = re.compile(r"(?:[\w.-]+=|-[A-Za-z](?=[./])|@)(.+)", re.DOTALL)


@dataclass(frozen=True)
class Shares:
    view: View  # read-only
    writable: list[Path]  # in the order of mounting


def _paths_in(word: str) -> Iterator[str]:
    """What may be a path in a word. A shell's script is not taken apart."""
    yield word
    if labelled := _LABELLED.fullmatch(word):
        yield from _paths_in(labelled[1])
    elif not re.search(r"\s|://", word) and len(parts := re.split("[,:]+", word)) > 1:
        # A list, or a file and something in it, as in test_x.py::test_y.
        for part in parts:
            yield from _paths_in(part)


def _add_named(view: View, installations: Installations, command: list[str]) -> None:
    installations.add_command(command[0])
    for name in {name for word in command[1:] for name in _paths_in(word) if name}:
        path = Path(name)
        real = view.infer(path)
        if real is None or not real.is_file():
            continue
        installations.add_program(path)
        if path.suffix == ".py":
            installations.add_script(path)
        elif path.suffix == ".onnx":
            for suffix in (".onnx.data", ".onnx_data"):
                view.infer(path.with_suffix(suffix))


def _add_own(view: View, installations: Installations, layout: Layout) -> None:
    installations.add_program(layout.launcher)
    for name in ("bin", "lib", "python", "firmware", "kernel", "examples"):
        installations.add_code(layout.prefix / name)
    if layout.tools:
        # Set-up's models, programs and environments. The store also has apt's configuration.
        for part in layout.cache.glob("*"):
            if part.name != "store":
                view.infer(part)


def _writable(view: View, asked: list[Path]) -> list[Path]:
    folders = set()
    for folder in asked:
        if not folder.is_dir():
            raise VmError(f"--rw: there is no folder {folder}")
        if (real := view.lead_to(folder)) is None or real == ROOT:
            raise VmError(f"--rw: {folder} cannot be writable in the guest")
        folders.add(real)
    here = view.lead_to(Path.cwd())
    if here and not view.holds_a_home(here):
        folders.add(here)
    return sorted(folders)


def choose(layout: Layout, options: Options, environment: Mapping[str, str]) -> Shares:
    view = View()
    writable = _writable(view, options.rw)
    installations = Installations(view, environment)
    installations.add_environment()
    _add_own(view, installations, layout)
    _add_named(view, installations, options.command)

    for path in options.ro:
        if not path.exists():
            raise VmError(f"--ro: there is no file or folder {path}")
    readable = [*options.ro, *map(Path, filter(None, os.environ.get("NPU_VM_RO", "").split(":")))]
    for path in readable:
        view.show(path)

    here = Path.cwd()
    if not any(here.is_relative_to(path.resolve()) for path in (*writable, *readable)):
        remedy = "--ro DIR and --rw DIR share folders" if here == ROOT else "`--rw .` shares it"
        say(f"{here} is not shared just because the command starts there; {remedy}")
    return Shares(view, writable)

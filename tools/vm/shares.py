# SPDX-License-Identifier: MIT
"""What one run shares with its guest: what the user has asked for, and what the command needs."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from .architecture import ARM64
from .errors import VmError, say
from .installations import Installations
from .layout import Layout
from .options import Options
from .request import Request
from .view import ROOT, View

# --model=PATH, input=PATH, -IPATH and @PATH
_LABELLED = re.compile(r"(?:[\w.-]+=|-[A-Za-z](?=[./])|@)(.+)", re.DOTALL)


@dataclass(frozen=True)
class Shares:
    view: View  # read-only
    writable: list[Path]  # in the order of mounting
    layers: list[Path]  # of a root of the guest's own, the uppermost first

    def exports(self) -> dict[str, View | Path]:
        """By their tags: what the guest may read, or a folder that it may write."""
        exports: dict[str, View | Path] = {"root": self.view}
        if self.layers:
            exports["system"] = system = View(with_system=False)
            for layer in self.layers:
                system.show(layer)
        return exports | {f"rw{index}": folder for index, folder in enumerate(self.writable)}

    def is_writable(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self.writable))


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
    if view.with_system:
        installations.add_command(command[0])
    elif "/" in command[0]:
        installations.add_program(Path(command[0]))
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
    if view.with_system:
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


def _layers(layout: Layout, options: Options) -> list[Path]:
    if options.rootfs:
        if not any((options.rootfs / name).is_dir() for name in ("bin", "usr/bin")):
            raise VmError(f"--rootfs: {options.rootfs} is no folder with a system's bin/ in it")
        return [options.rootfs.resolve()]
    return [path.resolve() for path in layout.arm64_root()] if options.architecture is ARM64 else []


def add_needs(
    view: View, request: Request, command: list[str], environment: Mapping[str, str]
) -> list[Path]:
    """Show what a command needs, from the current folder. Returns what it asked for by name."""
    installations = Installations(view, environment)
    if view.with_system:
        installations.add_environment()
    _add_named(view, installations, command)
    for name in request.ro:
        if not os.path.exists(name):
            raise VmError(f"--ro: there is no file or folder {name}")
    listed = filter(None, request.variables.get("NPU_VM_RO", "").split(":"))
    readable = [Path(name) for name in (*request.ro, *listed)]
    for path in readable:
        view.show(path)
    return readable


def choose(
    layout: Layout,
    options: Options,
    request: Request,
    command: list[str],
    environment: Mapping[str, str],
) -> Shares:
    view = View(with_system=not options.has_own_root)
    writable = _writable(view, options.rw)
    _add_own(view, Installations(view, environment), layout)
    readable = add_needs(view, request, command, environment)

    here = Path.cwd()
    if not any(here.is_relative_to(path.resolve()) for path in (*writable, *readable)):
        remedy = "--ro DIR and --rw DIR share folders" if here == ROOT else "`--rw .` shares it"
        say(f"{here} is not shared just because the command starts there; {remedy}")
    return Shares(view, writable, _layers(layout, options))

# SPDX-License-Identifier: MIT
"""Finds what programs, libraries and Python modules need beside themselves."""

import contextlib
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from .view import View

# Not etc/ or the prefix itself, where tools such as Cargo and pip keep credentials.
_PARTS = ("bin", "sbin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg")
# Thousands of links, which lead to the system's own files.
_SYSTEM_FOLDERS = ("/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib/x86_64-linux-gnu")
_LOADER_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT", "GGML_BACKEND_PATH")
_IMPORT = re.compile(r"^\s*(?:from\s+(\w+)|import\s+(.*))", re.MULTILINE)


def _text(file: Path, size: int = 1 << 20) -> str:
    with contextlib.suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return os.fsdecode(stream.read(size))
    return ""


def _entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []


def _is_program(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _is_code(path: Path) -> bool:
    """Whether a real path is a library, a Python module, or a folder that has one."""
    files = _entries(path) if os.path.isdir(path) else [path]
    return any(file.suffix == ".py" or ".so" in file.suffixes for file in files)


def _is_stray_link(part: Path) -> bool:
    return os.path.basename(os.path.realpath(part)) not in _PARTS


def _listed(environment: Mapping[str, str], name: str) -> list[Path]:
    return [Path(entry) for entry in environment.get(name, "").split(":") if entry]


class Installations:
    """Shows installations in a view. A link in one is followed only if it leads to code."""

    def __init__(self, view: View, environment: Mapping[str, str]) -> None:
        self._view = view
        self._environment = environment
        self._seen: set[tuple[str, Path]] = set()

    def add_environment(self) -> None:
        """What PATH, the active Python and the loaders' variables point to."""
        environment = self._environment
        for folder in _listed(environment, "PATH"):
            self._add_programs(folder)
        for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONHOME"):
            for prefix in _listed(environment, name):
                self.add_prefix(prefix)
        for name in (*_LOADER_VARIABLES, "PYTHONPATH"):
            for path in _listed(environment, name):
                self.add_code(path)
        for name in ("LOCPATH", "TERMINFO", "TERMINFO_DIRS", "PKG_CONFIG_PATH"):
            for path in _listed(environment, name):
                self._view.infer(path)
        base = environment.get("PYTHONUSERBASE") or os.path.expanduser("~/.local")
        self._add_site_packages(Path(base))
        # Without this file, pyenv would quietly choose another Python.
        for folder in Path.cwd().parents:
            if os.path.isfile(choice := folder / ".python-version") and not choice.is_symlink():
                self._view.infer(choice)

    def add_command(self, name: str) -> None:
        if program := shutil.which(name, path=self._environment.get("PATH")):
            self.add_program(Path(program))

    def add_program(self, program: Path) -> None:
        """An executable file, its installation, and its interpreter's."""
        if not _is_program(program) or not (real := self._view.infer(program)):
            return
        if not self._is_new("program", program):
            return
        # A virtual environment is found by the link's place, and its base by the target's.
        for folder in (program.absolute().parent, real.parent):
            if folder.name in ("bin", "sbin"):
                self.add_prefix(folder.parent)
        if interpreter := re.match(r"#!\s*(/\S+)", _text(real, 256)):
            self.add_program(Path(interpreter[1]))

    def add_prefix(self, prefix: Path) -> None:
        real = self._view.lead_to(prefix)
        if real is None or self._view.is_too_wide(real) or not self._is_new("prefix", real):
            return
        for part in _PARTS:
            # ~/.local/share is where desktop programs keep the user's data.
            if (real.name, part) != (".local", "share") and not _is_stray_link(real / part):
                self._view.infer(real / part)
        if base := re.search(r"^home *= *(/.*)", _text(real / "pyvenv.cfg"), re.MULTILINE):
            self.add_prefix(Path(base[1].strip()).parent)
        self._add_site_packages(real)

    def add_code(self, path: Path) -> None:
        """A library or a folder of code. A build tree's may be links, as may its packages'."""
        real = self._view.infer(path)
        if real is None or str(real) in _SYSTEM_FOLDERS or not self._is_new("code", real):
            return
        entries = _entries(real)
        packages = [entry for entry in entries if os.path.islink(entry / "__init__.py")]
        for link in entries + [entry for package in packages for entry in _entries(package)]:
            if os.path.islink(link) and _is_code(Path(os.path.realpath(link))):
                self._view.infer(link)

    def add_script(self, script: Path) -> None:
        """The modules beside a Python script that it imports."""
        real = self._view.infer(script)
        if real is None or not self._is_new("script", real):
            return
        for source, listed in _IMPORT.findall(_text(real)):
            for name in [source] if source else re.findall(r"(?:^|,)\s*(\w+)", listed):
                for path in (real.with_name(f"{name}.py"), real.with_name(name)):
                    if os.path.exists(path) and _is_code(Path(os.path.realpath(path))):
                        self._add_module(path)

    def _add_module(self, path: Path) -> None:
        if path.is_file():
            self.add_script(path)
        else:
            self._view.infer(path)

    def _add_programs(self, folder: Path) -> None:
        real = self._view.infer(folder)
        if real is None or str(real) in _SYSTEM_FOLDERS or not self._is_new("programs", real):
            return
        if real.name == "shims":
            # A version manager, such as pyenv.
            self._view.infer(real.parent)
        elif real.name in ("bin", "sbin"):
            self.add_prefix(real.parent)
        for entry in _entries(real):
            if os.path.islink(entry) and os.path.dirname(os.path.realpath(entry)) != str(real):
                self.add_program(entry)

    def _add_site_packages(self, prefix: Path) -> None:
        """With the sources of the packages that are installed as editable."""
        for site in prefix.glob("lib/python3*/*-packages"):
            if not self._is_new("site", site) or not self._view.infer(site):
                continue
            for entry in _entries(site):
                for source in _sources_named_in(entry):
                    if os.path.exists(source) and any(map(_is_code, [source, *_entries(source)])):
                        self.add_code(source)

    def _is_new(self, role: str, path: Path) -> bool:
        known = (role, path) in self._seen
        self._seen.add((role, path))
        return not known


def _sources_named_in(entry: Path) -> list[Path]:
    """The folders that an entry of site-packages adds to Python's search."""
    if entry.suffix == ".pth":
        lines = _text(entry).splitlines()
        return [entry.parent / line for line in lines if line.startswith(("/", "."))]
    if entry.name.startswith("__editable__") and entry.suffix == ".py":
        mapping = re.search(r"^MAPPING\b.*", _text(entry), re.MULTILINE)
        names = re.findall(r"'(/[^']*)'", mapping[0]) if mapping else []
        return [Path(name + suffix) for name in names for suffix in ("", ".py")]
    return []

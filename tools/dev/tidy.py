# SPDX-License-Identifier: MIT
"""clang-tidy, in parallel, skipping what passed before with the same content."""

import json
import re
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import debian, files, shell
from .cache import Cache, Part, Release
from .shell import say

# The compile commands are gcc's.
_CLANG_OPTIONS = ("-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument", "-Wno-error")
_PROGRESS_SECONDS = 30
# Older ones also search the system's headers, which takes three times as long.
_LLVM = "22"


def _latest(cache: Cache) -> Release:
    """Debian 12 has it only in its security archive, which the host's apt may not read."""
    host_suite = debian.host_suite()
    suite = debian.suite(cache, "bookworm-security" if host_suite == "bookworm" else host_suite)

    def unpack(folder: Path) -> None:
        # The other libraries that these need come with the host's clang.
        programs = [f"clang-tidy-{_LLVM}", f"libclang-cpp{_LLVM}", f"libllvm{_LLVM}"]
        headers = [f"libclang-common-{_LLVM}-dev", f"libclang-rt-{_LLVM}-dev"]
        suite.unpack([*programs, *headers], folder)
        (library,) = folder.glob("usr/lib/*-gnu/libLLVM.so.*")
        beside = folder / f"usr/lib/llvm-{_LLVM}/lib/{library.name}"
        files.link(beside, Path("../..") / library.relative_to(folder / "usr/lib"))

    return Release(f"{suite.package(f'clang-tidy-{_LLVM}').version}-{_LLVM}", unpack)


CLANG_TIDY = Part("clang-tidy", "clang-tidy", 350, _latest, pinned=f"-{_LLVM}")


@dataclass(frozen=True)
class _Unit:
    source: Path
    folder: Path
    options: tuple[str, ...]

    def inputs(self) -> list[Path]:
        """The source and those of its headers that are not the system's."""
        rule = shell.attempt(["clang++", *self.options, "-MM", "-w", self.source], cwd=self.folder)
        words = re.findall(r"(?:\\ |[^\s\\])+", rule.stdout.partition(": ")[2])
        found = {(self.folder / word.replace("\\ ", " ")).resolve() for word in words}
        return sorted(found | {self.source})


def _units() -> list[_Unit]:
    units: dict[Path, _Unit] = {}
    for entry in json.loads((files.BUILD / "compile_commands.json").read_text()):
        source, words = Path(entry["file"]), shlex.split(entry["command"])
        if source.suffix == ".cpp" and not source.is_relative_to(files.BUILD):
            if "-Winvalid-pch" in words:
                # That, -include and the precompiled header.
                del words[(start := words.index("-Winvalid-pch")) : start + 3]
            options = (*words[1 : words.index("-o")], *_CLANG_OPTIONS)
            units.setdefault(source, _Unit(source, Path(entry["directory"]), options))
    return list(units.values())


def check(cache: Cache, wanted: list[Path]) -> str:
    """What clang-tidy finds in the units that are, or include, one of these files."""
    passes = cache.store / "tidy"
    passes.mkdir(exist_ok=True)
    program = cache.get(CLANG_TIDY) / f"usr/lib/llvm-{_LLVM}/bin/clang-tidy"
    setting = shell.output([program, "--version"]).encode()

    def check_unit(unit: _Unit) -> str:
        if only_sources and unit.source not in wanted:
            return ""
        inputs = unit.inputs()
        if not set(inputs) & set(wanted):
            return ""
        inputs += [path for up in unit.source.parents if (path := up / ".clang-tidy").exists()]
        # Checkouts share their passes, so the key leaves out where this one is.
        words = " ".join([*unit.options, *map(str, inputs)]).replace(str(files.CHECKOUT), "")
        mark = passes / files.short_hash(setting, words.encode(), *map(Path.read_bytes, inputs))
        if mark.exists():
            return ""
        command: shell.Command = [program, "--quiet", unit.source, "--", *unit.options]
        result = shell.attempt(command, cwd=unit.folder)
        if result.returncode != 0:
            return result.stdout or result.stderr
        mark.touch()
        return ""

    only_sources = all(path.suffix == ".cpp" for path in wanted)
    units, findings, shown = _units(), [], time.monotonic()
    pool = ThreadPoolExecutor(shell.JOBS)
    try:
        for done, finding in enumerate(pool.map(check_unit, units), 1):
            findings.append(finding)
            if time.monotonic() - shown > _PROGRESS_SECONDS:
                shown = time.monotonic()
                say(f"clang-tidy: [{done}/{len(units)}]")
    finally:
        pool.shutdown(cancel_futures=True)
    return "".join(findings)

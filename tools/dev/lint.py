# SPDX-License-Identifier: MIT
"""./dev lint: each checker, and the files that it is for."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import (
    commands,
    driver,
    files,
    frameworks,
    host,
    layers,
    lint_packaging,
    parts,
    project,
    python_env,
    shell,
    tidy,
)
from .cache import Cache
from .shell import DevError, say

_C_SUFFIXES = (".c", ".h")
_CPP_SUFFIXES = (".cpp", ".hpp")
_KERNEL_STYLE = ("kernel/", "include/uapi/", "include/hw/")
_QEMU_STYLE = ("device/qemu/",)


@dataclass(frozen=True)
class _Checker:
    name: str
    wants: Callable[[str], bool]  # given a path from the top of the checkout
    check: Callable[[Cache, list[str]], str]  # returns its findings


def _findings(command: shell.Command) -> str:
    result = shell.attempt(command, cwd=files.CHECKOUT)
    return "" if result.returncode == 0 else result.stdout + result.stderr or "it failed\n"


def _is_cpp_style(name: str) -> bool:
    foreign = name.startswith(_KERNEL_STYLE + _QEMU_STYLE)
    return name.endswith(_C_SUFFIXES + _CPP_SUFFIXES) and not foreign


def _is_shell(name: str) -> bool:
    with (files.CHECKOUT / name).open("rb") as file:
        return file.readline().rstrip() in (b"#!/bin/sh", b"#!/bin/bash")


def _python_tool(cache: Cache, *arguments: str) -> str:
    return _findings([python_env.python(cache, python_env.LINT), "-m", *arguments])


def _ruff(cache: Cache, names: list[str]) -> str:
    found = _python_tool(cache, "ruff", "check", "--quiet", *names)
    return found + _python_tool(cache, "ruff", "format", "--diff", "--quiet", *names)


def _kernel_checkpatch(cache: Cache, names: list[str]) -> str:
    tree = cache.get(parts.DEBUG_KERNEL) / "source"
    options = [f"--root={tree}", "--quiet", "--show-types", "--file"]
    return _findings(["perl", tree / "scripts/checkpatch.pl", *options, *names])


def _qemu_checkpatch(cache: Cache, names: list[str]) -> str:
    tree = cache.get(parts.QEMU) / "source"
    options = [f"--root={tree}", "--quiet", "--file"]
    return _findings(["perl", tree / "scripts/checkpatch.pl", *options, *names])


def _sparse(cache: Cache, _: list[str]) -> str:
    headers = cache.get(parts.STOCK_KERNEL) / "headers"
    command, module = driver.kbuild(cache, headers, files.BUILD / "kernel/sparse", "C=2", "W=1")
    result = shell.attempt(command)
    # Debian's sparse is older than the kernel's own headers, and has much to say about those.
    lines = result.stderr.splitlines(keepends=True)
    finding = re.compile(re.escape(f"{module.parents[1]}/") + ".*(warning|error):")
    ours = list(filter(finding.match, lines))
    return "".join(ours) if result.returncode == 0 else result.stderr


def _tidy(cache: Cache, names: list[str]) -> str:
    made = shell.output(["ninja", "-C", files.BUILD, "-t", "targets", "rule", "CUSTOM_COMMAND"])
    if headers := [
        name for name in made.splitlines() if re.fullmatch(r"[^/].*\.(h|hpp|inc)", name)
    ]:
        project.MAIN.build(*headers)
    return tidy.check(cache, [files.CHECKOUT / name for name in names])


_CHECKERS = (
    _Checker(
        "clang-format",
        _is_cpp_style,
        lambda _, names: _findings(["clang-format", "--dry-run", "--Werror", *names]),
    ),
    _Checker("layers", layers.applies_to, lambda _, names: layers.check(files.CHECKOUT, names)),
    _Checker("shellcheck", _is_shell, lambda _, names: _findings(["shellcheck", *names])),
    _Checker("ruff", lambda name: name.endswith(".py"), _ruff),
    _Checker(
        "mypy",
        lambda name: name.endswith(".py") and not name.startswith("tests/"),
        lambda cache, names: _python_tool(cache, "mypy", *names),
    ),
    _Checker(
        "the kernel's checkpatch",
        lambda name: name.startswith(("kernel/", "include/uapi/")) and name.endswith(_C_SUFFIXES),
        _kernel_checkpatch,
    ),
    _Checker(
        "QEMU's checkpatch",
        lambda name: name.startswith(_QEMU_STYLE) and name.endswith(_C_SUFFIXES),
        _qemu_checkpatch,
    ),
    _Checker(
        "oelint-adv",
        lint_packaging.in_layer,
        lambda cache, names: _findings(lint_packaging.oelint(cache, names)),
    ),
    _Checker(
        "BitBake's parser",
        lint_packaging.in_layer,
        lambda cache, names: _findings(lint_packaging.bitbake_parser(cache, names)),
    ),
    _Checker(
        "actionlint",
        lint_packaging.for_github,
        lambda cache, _: _findings(lint_packaging.actionlint(cache)),
    ),
    _Checker("sparse", lambda name: name.startswith(_KERNEL_STYLE), _sparse),
    _Checker("clang-tidy", lambda name: name.endswith(_CPP_SUFFIXES), _tidy),
)


def _names(paths: list[Path]) -> list[str]:
    """The checkout's own files, committed or not, at or under these paths."""
    for path in paths:
        if not path.exists() or not path.resolve().is_relative_to(files.CHECKOUT):
            raise DevError(f"the checkout has no {path}")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    text = shell.output([*listing, *(path.resolve() for path in paths)], cwd=files.CHECKOUT)
    return sorted(name for name in set(text.split("\0")) if (files.CHECKOUT / name).is_file())


def run(cache: Cache, paths: list[Path]) -> int:
    needs = frameworks.everything()
    packages = [*host.LINT_PACKAGES, *needs.packages]
    tools = (python_env.LINT, tidy.CLANG_TIDY, parts.DEBUG_KERNEL)
    commands.set_up(cache, packages, *tools, *needs.build)
    names = _names(paths)
    failed = []
    for checker in _CHECKERS:
        if wanted := list(filter(checker.wants, names)):
            say(f"{checker.name}: {len(wanted)} file{'s' * (len(wanted) > 1)}")
            if findings := checker.check(cache, wanted):
                sys.stdout.write(findings)
                sys.stdout.flush()
                failed.append(checker.name)
    say(f"lint failed: {', '.join(failed)}" if failed else "lint passed")
    return 1 if failed else 0

# SPDX-License-Identifier: MIT
"""npu-vm's command line."""

import argparse
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

ACCELERATORS = ("auto", "kvm", "tcg")


@dataclass(frozen=True)
class Options:
    npus: list[str]
    kernel: str
    append: list[str]
    iommu: bool
    memory: str
    ro: list[Path]
    rw: list[Path]
    env: list[str]
    env_all: bool
    allow_qmp: bool
    timeout: float | None
    root: bool
    module: Path | None
    no_load: bool
    firmware: str | None
    console: Path | None
    gdb: int | None
    accel: str
    qemu_args: list[str]
    command: list[str]


def _seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError
    return float(text)


def _size(text: str) -> str:
    if not re.fullmatch(r"[1-9][0-9]*[MG]", text):
        raise argparse.ArgumentTypeError(f"'{text}' is no size such as 512M or 4G")
    return text


def _port(text: str) -> int:
    if not 0 < int(text) < 65536:
        raise ValueError
    return int(text)


def _variable(text: str) -> str:
    if not text.partition("=")[0]:
        raise argparse.ArgumentTypeError(f"'{text}' is neither NAME nor NAME=VALUE")
    return text


def _path(text: str) -> Path:
    """Path("") is the current folder, which an unset shell variable should not share."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="npu-vm",
        usage="%(prog)s [OPTION]... [-- COMMAND...]",
        description="Boot a guest with an NPU and its driver, run COMMAND (or a shell) in the "
        "current folder, and exit with its status. The guest can write in that folder. It "
        "can read the system's public files, installed programs, and the files that COMMAND names.",
        epilog="In the guest, npu-vm-ctl injects faults and plugs devices.",
        allow_abbrev=False,
    )
    for name, kind in (("seconds", _seconds), ("port", _port)):
        parser.register("type", name, kind)
    add = parser.add_argument
    add(
        "--npu",
        dest="npus",
        action="append",
        default=[],
        metavar="KEY=VALUE,...",
        help="a device, with keys such as sram, threads and fault; repeat it for several",
    )
    add("--kernel", default="stock", metavar="stock|debug|TREE", help="the guest's kernel")
    add(
        "--append",
        action="append",
        default=[],
        metavar="WORDS",
        help="more words for the kernel's command line",
    )
    add("--iommu", action="store_true", help="put the devices behind an IOMMU")
    add("--memory", type=_size, default="2G", metavar="SIZE", help="the guest's; 2G by default")
    add("--ro", action="append", default=[], type=_path, metavar="DIR", help="also readable")
    add("--rw", action="append", default=[], type=_path, metavar="DIR", help="also writable")
    add(
        "--env",
        action="append",
        default=[],
        type=_variable,
        metavar="NAME[=VALUE]",
        help="also pass this variable",
    )
    add("--env-all", action="store_true", help="pass every variable")
    add("--allow-qmp", action="store_true", help="allow npu-vm-ctl qmp, which reaches host files")
    add("--timeout", type="seconds", metavar="S", help="fail after this many seconds")
    add("--root", action="store_true", help="run COMMAND as the guest's root")
    driver = parser.add_mutually_exclusive_group().add_argument
    driver("--module", type=Path, metavar="KO", help="load this driver instead")
    driver("--no-load", action="store_true", help="leave loading the driver to COMMAND")
    add("--firmware", metavar="FILE|none", help="offer the driver this firmware instead")
    add("--console", type=Path, metavar="FILE", help="write the whole kernel log here")
    add("--gdb", type="port", metavar="PORT", help="wait for gdb on loopback before COMMAND")
    add(
        "--accel",
        choices=ACCELERATORS,
        default=os.environ.get("NPU_VM_ACCEL") or "auto",
        help="auto (or $NPU_VM_ACCEL) is KVM where that works, and TCG otherwise",
    )
    add(
        "--qemu-arg",
        dest="qemu_args",
        action="append",
        default=[],
        metavar="ARG",
        help="one more word for QEMU's command line",
    )
    return parser


def parse(arguments: list[str]) -> Options:
    ours: list[str] = []
    words = iter(arguments)
    for word in words:
        if word == "--":
            break
        # argparse would take QEMU's options for ours.
        value = next(words, None) if word == "--qemu-arg" else None
        ours.append(word if value is None else f"{word}={value}")
    parser = _parser()
    parsed, unknown = parser.parse_known_args(ours)
    if unknown:
        parser.error(f"unknown argument {unknown[0]}; a command goes after --")
    if parsed.accel not in ACCELERATORS:
        parser.error(f"NPU_VM_ACCEL must be one of {', '.join(ACCELERATORS)}")
    parsed.npus = parsed.npus or [""]
    command = list(words) or [os.environ.get("SHELL") or "/bin/sh"]
    return Options(**vars(parsed), command=command)

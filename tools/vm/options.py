# SPDX-License-Identifier: MIT
"""npu-vm's command line."""

import argparse
import contextlib
import difflib
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

from .architecture import ARM64, BY_NAME, X86_64, Architecture

ACCELERATORS = ("auto", "kvm", "tcg")
_MAX_CPUS = 255
# What may change from one command to the next in a guest that stays.
_OF_A_COMMAND = ("--in", "--ro", "--env", "--env-all", "--root", "--timeout")
_USAGE = """%(prog)s [OPTION]... [-- COMMAND...]
       %(prog)s --start NAME [OPTION]...
       %(prog)s --in NAME [OPTION]... [-- COMMAND...]
       %(prog)s --stop NAME"""
_DESCRIPTION = """\
Boot a guest with an NPU and its driver, run COMMAND (or a shell) in the current
folder, and exit with its status. The guest can write in that folder. It can read
the system's public files, installed programs, and the files that COMMAND names.
In the guest, npu-vm-ctl injects faults and plugs devices."""
_EXAMPLES = """\
examples:
  $ npu-vm -- npu run model.tflite -i picture.jpg
  $ npu-vm --npu sram=256K --kernel debug -- ./my-test
  $ npu-vm --arch arm64 --pages 16K --npu bus=platform -- npu doctor
  $ npu-vm --start mine && npu-vm --in mine -- npu info && npu-vm --stop mine"""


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
    qemu: str | None
    architecture: Architecture
    pages: str | None
    rootfs: Path | None
    cpus: int
    net: bool
    forwards: list[tuple[int, int]]  # the host's port and the guest's
    start: str | None
    enter: str | None
    stop: str | None
    command: list[str]  # empty for a shell

    @property
    def has_own_root(self) -> bool:
        """Whether the guest's system is another than the host's."""
        return self.rootfs is not None or self.architecture is not X86_64

    @property
    def has_network(self) -> bool:
        return self.net or bool(self.forwards)


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"'{text}' is no positive number of seconds")


def _size(text: str) -> str:
    if not re.fullmatch(r"[1-9][0-9]*[MG]", text):
        raise argparse.ArgumentTypeError(f"'{text}' is no size such as 512M or 4G")
    return text


def _number(text: str, what: str, greatest: int) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text) or not 0 < int(text) <= greatest:
        raise argparse.ArgumentTypeError(f"'{text}' is no {what} from 1 to {greatest}")
    return int(text)


def _port(text: str) -> int:
    return _number(text, "port", 65535)


def _forward(text: str) -> tuple[int, int]:
    if text.count(":") > 1:
        raise argparse.ArgumentTypeError("give PORT or HOST_PORT:GUEST_PORT; it is on 127.0.0.1")
    return _port(text.partition(":")[0]), _port(text.rpartition(":")[2])


def _architecture(text: str) -> Architecture:
    if text not in BY_NAME:
        raise argparse.ArgumentTypeError(f"'{text}' is neither x86_64 nor arm64")
    return BY_NAME[text]


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,39}", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"'{text}' is no name of up to 40 letters, digits and ._-")
    return text


def _variable(text: str) -> str:
    if not text.partition("=")[0]:
        raise argparse.ArgumentTypeError(f"'{text}' is neither NAME nor NAME=VALUE")
    return text


def _path(text: str) -> Path:
    """Path("") is the current folder, which an unset shell variable should not share."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text)


def _add_machine(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the machine").add_argument
    add(
        "--npu",
        dest="npus",
        action="append",
        default=[],
        metavar="KEY=VALUE,...",
        help="a device, with keys such as sram, fault and bus; repeat it for several",
    )
    add(
        "--arch",
        dest="architecture",
        type=_architecture,
        default=X86_64,
        metavar="x86_64|arm64",
        help="arm64 has a small Debian root with npu and the library",
    )
    add("--pages", type=str.upper, choices=("4K", "16K"), metavar="4K|16K", help="on arm64")
    add("--rootfs", type=_path, metavar="DIR", help="the guest's system, read-only")
    add(
        "--cpus",
        type=lambda text: _number(text, "count", _MAX_CPUS),
        default=min(max(len(os.sched_getaffinity(0)), 2), 4),
        metavar="N",
        help="2 to 4 by default, as the host has them",
    )
    add("--memory", type=_size, default="2G", metavar="SIZE", help="2G by default")
    add("--iommu", action="store_true", help="put the devices behind an IOMMU")
    add("--net", action="store_true", help="let the guest reach all that the host can")
    add(
        "--forward",
        dest="forwards",
        action="append",
        default=[],
        type=_forward,
        metavar="[HOST:]GUEST",
        help="lead this TCP port of the host's loopback to that of the guest",
    )
    add("--qemu", metavar="stock|PATH", help="Debian's QEMU or yours, with the NPU over vfio-user")
    add(
        "--qemu-arg",
        dest="qemu_args",
        action="append",
        default=[],
        metavar="ARG",
        help="one more word for QEMU's command line",
    )
    add(
        "--accel",
        choices=ACCELERATORS,
        default=os.environ.get("NPU_VM_ACCEL") or "auto",
        metavar="|".join(ACCELERATORS),
        help="auto (or $NPU_VM_ACCEL) is KVM where that works, and TCG otherwise",
    )


def _add_command(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the command").add_argument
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
    add("--timeout", type=_seconds, metavar="S", help="fail after this many seconds")
    add("--root", action="store_true", help="run COMMAND as the guest's root")


def _add_kernel(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the kernel")
    add = group.add_argument
    add("--kernel", default="stock", metavar="stock|debug|TREE", help="the guest's kernel")
    add(
        "--append",
        action="append",
        default=[],
        metavar="WORDS",
        help="more words for the kernel's command line",
    )
    driver = group.add_mutually_exclusive_group().add_argument
    driver("--module", type=Path, metavar="KO", help="load this driver instead")
    driver("--no-load", action="store_true", help="leave loading the driver to COMMAND")
    add("--firmware", metavar="FILE|none", help="offer the driver this firmware instead")
    add("--console", type=Path, metavar="FILE", help="write the whole kernel log here")
    add("--gdb", type=_port, metavar="PORT", help="wait for gdb on loopback before COMMAND")


def _parser(version: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="npu-vm",
        usage=_USAGE,
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=version, help="print the version")
    _add_command(parser)
    add = (
        parser.add_argument_group("a guest that stays").add_mutually_exclusive_group().add_argument
    )
    add("--start", type=_name, metavar="NAME", help="boot it, and return")
    add("--in", dest="enter", type=_name, metavar="NAME", help="run COMMAND in it")
    add("--stop", type=_name, metavar="NAME", help="end it")
    _add_machine(parser)
    _add_kernel(parser)
    return parser


def _unknown(word: str, known: list[str]) -> str:
    if not word.startswith("-"):
        return f"unknown argument {word}; a command goes after --"
    flag = word.partition("=")[0]
    begun = [name for name in known if name.startswith(flag)]
    near = begun or difflib.get_close_matches(flag, known, cutoff=0.7)
    return f"there is no option {flag}" + (f"; did you mean {near[0]}?" if near else "")


def _conflict(options: Options, flags: list[str]) -> str | None:
    """What cannot go together. `flags` are those that were given."""
    is_arm = options.architecture is ARM64
    if options.accel not in ACCELERATORS:
        return f"NPU_VM_ACCEL must be one of {', '.join(ACCELERATORS)}"
    if options.command and (options.start or options.stop):
        return "a command goes with --in NAME, not with --start or --stop"
    if options.stop and (others := [flag for flag in flags if flag != "--stop"]):
        return f"--stop takes no {others[0]}"
    if options.enter and (others := [flag for flag in flags if flag not in _OF_A_COMMAND]):
        return f"{others[0]} goes with --start, since the guest is already running"
    if options.start and options.gdb:
        return "--gdb waits before a command, and --start has none; use --qemu-arg for QEMU's -gdb"
    if options.pages and not (is_arm and options.kernel == "stock"):
        return "--pages chooses among the stock kernels of --arch arm64"
    if is_arm and options.kernel == "debug":
        return "the debug kernel is for x86_64; on arm64, give --kernel a tree of your own"
    if is_arm and "--accel" in flags and options.accel == "kvm":
        return "KVM cannot run an arm64 guest on this host"
    return None


def parse(arguments: list[str], version: str) -> Options:
    ours: list[str] = []
    words = iter(arguments)
    for word in words:
        if word == "--":
            break
        # argparse would take QEMU's options for ours.
        value = next(words, None) if word == "--qemu-arg" else None
        ours.append(word if value is None else f"{word}={value}")
    parser = _parser(version)
    parsed, unknown = parser.parse_known_args(ours)
    if unknown:
        parser.error(_unknown(unknown[0], re.findall(r"(?<= )--[\w-]+", parser.format_help())))
    parsed.npus = parsed.npus or [""]
    options = Options(**vars(parsed), command=list(words))
    flags = [word.partition("=")[0] for word in ours if word.startswith("--")]
    if conflict := _conflict(options, flags):
        parser.error(conflict)
    return options

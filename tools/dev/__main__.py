# SPDX-License-Identifier: MIT
"""./dev's command line."""

import argparse
import difflib
import os
import sys
from pathlib import Path

from . import commands, files, lint, package, shell, wheels
from .cache import Cache

_COMMANDS = ("demo", "deps", "build", "test", "lint", "bench", "package", "update")
_EXAMPLES = """\
examples:
  $ ./dev demo
  $ ./dev test -- -R runtime
  $ ./dev package --wheels"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./dev",
        description="Set up, build and check npu-stack. Each command fetches and builds what it\n"
        "needs, and carries on from where it was interrupted.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=files.version())
    add = parser.add_subparsers(dest="command", required=True, metavar="COMMAND").add_parser
    add("demo", help="boot a guest and classify a picture on its NPU")
    add("deps", help="install the Debian packages that a build needs, and do no more")
    build = add("build", help="build everything into build/")
    build.add_argument("--all", action="store_true", help="the plug-ins too")
    test = add(
        "test",
        help="test the library, the tools and the stock guest",
        epilog="Options after -- go to CTest, which then runs in build/ only: -- -R NAME",
    )
    size = test.add_mutually_exclusive_group().add_argument
    size("--all", action="store_true", help="also the plug-ins, the debug kernel and short fuzzing")
    size("--long", action="store_true", help="also repetitions, sanitizers and long fuzzing")
    check = add("lint", help="check the style and the types of all files, or of some")
    check.add_argument("files", nargs="*", type=Path, metavar="FILE", help="or a folder")
    add("bench", add_help=False, help="compare our speed with the fastest CPU library's")
    pack = add("package", help="build Debian packages into build/package/")
    form = pack.add_mutually_exclusive_group().add_argument
    form("--image", action="store_true", help="and a disk image that has them")
    form("--wheels", action="store_true", help="wheels for any Linux, in their place")
    add("update", help="move the kernels, QEMU and the test models to Debian's current versions")
    return parser


def main() -> int:
    words, passed_on = sys.argv[1:], list[str]()
    if words[:1] == ["bench"]:
        words, passed_on = words[:1], words[1:]
    elif words[:1] == ["test"] and "--" in words:
        words, passed_on = words[: words.index("--")], words[words.index("--") + 1 :]
    parser = _parser()
    if words and words[0][:1] != "-" and words[0] not in _COMMANDS:
        near = difflib.get_close_matches(words[0], _COMMANDS, 1)
        advice = f"did you mean {near[0]}?" if near else f"there are {', '.join(_COMMANDS)}"
        parser.error(f"there is no command '{words[0]}'; {advice}")
    arguments = parser.parse_args(words)

    # Tests run in folders of their own.
    if corpus := os.environ.get("NPU_CORPUS"):
        os.environ["NPU_CORPUS"] = str(Path(corpus).resolve())
    cache = Cache()
    match arguments.command:
        case "demo":
            return commands.demo(cache)
        case "deps":
            return commands.deps()
        case "build":
            return commands.build(cache, arguments.all)
        case "test":
            return commands.test(cache, arguments.all, arguments.long, passed_on)
        case "lint":
            return lint.run(cache, arguments.files)
        case "bench":
            return commands.bench(cache, passed_on)
        case "package" if arguments.wheels:
            return wheels.run(cache)
        case "package":
            return package.run(cache, arguments.image)
        case _:
            return commands.update(cache)


shell.run_main(main)

# SPDX-License-Identifier: MIT
"""npu-ggml-backend: builds the backend against the ggml of any source tree.

The wheel carries this file too, with the same folders around it, so it imports the standard
library alone.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

_HERE = Path(__file__).resolve().parent
_TOP = _HERE.parents[1]
_OLDEST_TESTED = "0.13.1"
_FLAGS = ("-std=c++20", "-O1", "-fPIC", "-fvisibility=hidden", "-ffp-contract=off", "-w")
_EXAMPLES = """\
examples:
  $ npu-ggml-backend ~/llama.cpp
  $ npu-ggml-backend ~/whisper.cpp -o whisper-npu.so

It needs a C++20 compiler, which CXX may name, and the headers of {fmt}."""


class BuildError(Exception):
    pass


@dataclass(frozen=True)
class Ggml:
    """A source tree, and what the library that is built from it will say of itself."""

    folder: Path
    version: str
    commit: str

    def header(self) -> str:
        """Names the revision, and each operator and type that it has."""
        declared = (self.folder / "include/ggml.h").read_text()
        pattern = r"^\s*(GGML_(?:OP|UNARY_OP|GLU_OP|TYPE)_\w+)\s*[,=]"
        lines = [
            f'NPU_GGML_VERSION "{self.version}"',
            f'NPU_GGML_COMMIT "{self.commit}"',
            *(f"NPU_HAS_{name} 1" for name in re.findall(pattern, declared, re.MULTILINE)),
        ]
        return "".join(f"#define {line}\n" for line in lines)


def _commit_of(folder: Path) -> str:
    """The same question that ggml's own build asks."""
    if not shutil.which("git"):
        return "unknown"
    command = ["git", "rev-parse", "--short", "HEAD"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return done.stdout.strip() if done.returncode == 0 else "unknown"


def find_ggml(tree: Path, commit: str | None = None) -> Ggml:
    needed = ("CMakeLists.txt", "include/ggml.h", "src/ggml-backend-impl.h")
    for folder in (tree / "ggml", tree):
        if all((folder / name).is_file() for name in needed):
            break
    else:
        raise BuildError(
            f"{tree} has no source of ggml; name the top folder of llama.cpp, whisper.cpp or ggml"
        )
    pattern = r"^set\(GGML_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)\)"
    numbers = re.findall(pattern, (folder / "CMakeLists.txt").read_text(), re.MULTILINE)
    if len(numbers) != 3:
        raise BuildError(
            f"the ggml in {tree} has no version number; use {_OLDEST_TESTED} or a later one"
        )
    return Ggml(folder.resolve(), ".".join(numbers), commit or _commit_of(folder))


def _compile(*arguments: str | Path, advice: str) -> None:
    compiler = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    if not shutil.which(compiler[0]):
        raise BuildError(f"there is no compiler {compiler[0]}; install g++, or set CXX")
    command = [*compiler, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        sys.stderr.write(done.stderr)
        raise BuildError(advice)


def build(ggml: Ggml, libraries: Path, output: Path) -> None:
    """The result takes ggml's functions from the program that loads it."""
    runtime = libraries / "libnpu-umd.so.1"
    if not runtime.exists():
        raise BuildError(f"there is no {runtime}; run ./dev build first")
    if output.is_dir():
        raise BuildError(f"{output} is a folder; -o names the file to write")
    if not os.access(output.parent, os.W_OK):
        raise BuildError(f"cannot write in the folder {output.parent}")
    mismatch = (
        f"the backend does not compile with ggml {ggml.version}; it is tested with "
        f"{_OLDEST_TESTED}, and with the revision that it comes built for"
    )
    # Beside the output, so that a program which has the old file open keeps it.
    with tempfile.TemporaryDirectory(prefix=".npu-ggml-", dir=output.parent) as name:
        work = Path(name)
        (work / "ggml-npu-revision.h").write_text(ggml.header())
        folders = (work, _TOP, _TOP / "include", ggml.folder / "include", ggml.folder / "src")
        flags = [*_FLAGS, "-DFMT_HEADER_ONLY", *(f"-I{folder}" for folder in folders)]

        # Parsing these once halves the time.
        common = work / "common.hpp"
        headers = ("algorithm", "fmt/core.h", "functional", "map", "npu/npu.hpp", "set")
        common.write_text("".join(f"#include <{header}>\n" for header in headers))
        lacking = "it needs a C++20 compiler and the headers of {fmt} (Debian's g++ and libfmt-dev)"
        _compile(*flags, "-xc++-header", common, "-o", f"{common}.gch", advice=lacking)

        def object_of(source: Path) -> Path:
            made = work / f"{source.parent.name}-{source.stem}.o"
            # Repacking weights is hot. GCC can crash on a header precompiled at another level.
            own = "-O2" if source.stem.startswith("block_") else f"-include{common}"
            _compile(*flags, own, "-c", source, "-o", made, advice=mismatch)
            return made

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            objects = list(pool.map(object_of, sorted(_HERE.rglob("*.cpp"))))
        # CMakeLists.txt says why ggml's library is an auxiliary one.
        base = f"-Wl,--auxiliary=libggml-base.so.{ggml.version.partition('.')[0]}"
        link: list[str | Path] = [base, runtime, "-Xlinker", f"-rpath={libraries}"]
        _compile("-shared", *objects, *link, "-o", work / "backend.so", advice="linking failed")
        (work / "backend.so").replace(output)


def main(libraries: Path, version: str, words: Sequence[str] | None = None) -> int:
    """`libraries` is the folder that has libnpu-umd."""
    parser = argparse.ArgumentParser(
        prog="npu-ggml-backend",
        description="Build the NPU's backend for your own llama.cpp or whisper.cpp.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--version", action="version", version=version)
    add("source", type=Path, metavar="SOURCE", help="the tree that your programs were built from")
    add(
        *("-o", "--output"),
        type=Path,
        default=Path("libggml-npu.so"),
        metavar="FILE",
        help="(default: %(default)s)",
    )
    arguments = parser.parse_args(words)
    output = arguments.output.absolute()
    try:
        ggml = find_ggml(arguments.source)
        print(f"building for ggml {ggml.version}, commit {ggml.commit}", file=sys.stderr)
        build(ggml, libraries.resolve(), output)
    except (BuildError, OSError) as error:
        print(f"npu-ggml-backend: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    print(f"export GGML_BACKEND_PATH={shlex.quote(str(output))}")
    return 0


# For CMake, which builds the backend that comes with the stack: SOURCE COMMIT gives the header.
if __name__ == "__main__":
    print(find_ggml(Path(sys.argv[1]), sys.argv[2]).header(), end="")

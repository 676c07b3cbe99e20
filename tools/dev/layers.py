# SPDX-License-Identifier: MIT
"""Dependencies run one way: what each folder may include, or name in its CMake files."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath

# What an installation gives its users.
_PUBLIC_API = (
    "npu::umd npu-umd include/npu include/uapi "
    "include/hw/block_format.h include/hw/commands.h include/hw/kernel_core.h "
    "include/hw/pci_ids.h include/hw/types.h"
)
_SIMULATOR_API = "npu-sim device/sim/include"

# The folders, files and CMake libraries that each folder may know besides itself. The first row
# that matches a file decides.
_MAY_KNOW = {
    "include/spec": "include/hw",
    "include/npu/kernel.h": "include/hw",
    "include/*": "",
    "device/sim": "include/hw include/spec",
    "device/qemu": f"include/hw {_SIMULATOR_API}",
    "device/vfio-user": f"include/hw {_SIMULATOR_API}",
    "firmware": "include/hw",
    "sdk": "include/hw include/npu/kernel.h",
    "kernel": "include/hw include/uapi",
    # The library is linked as a whole.
    "umd/CMakeLists.txt": f"umd {_SIMULATOR_API}",
    "umd/*/CMakeLists.txt": "umd",
    "umd/common": "",
    "umd/kernels": "include/hw include/npu/kernel.h",
    "umd/graph": "umd/common include/hw umd/kernels/grid_sample.h umd/kernels/ranking_limits.h",
    "umd/import": "umd/common umd/graph include/npu/tflite_options.h",
    "umd/program": "umd/common umd/graph include/hw include/spec",
    "umd/recipe": "umd/common umd/graph umd/import umd/program",
    "umd/compiler": "umd/common umd/graph umd/program include/hw include/spec",
    "umd/runtime": f"umd/common umd/program include {_SIMULATOR_API}",
    "umd/api": "umd include",
    "plugins/CMakeLists.txt": "plugins",
    "plugins/*": f"{_PUBLIC_API} plugins/kit",
    # The wheel carries the simulator's library.
    "python": f"{_PUBLIC_API} plugins/kit npu-sim",
    "examples": _PUBLIC_API,
    "tools/npu": f"{_PUBLIC_API} plugins/kit",
    "tools/executorch-run": f"{_PUBLIC_API} plugins/executorch tools/npu",
    # Its build makes the guest's driver and QEMU.
    "tools/vm/CMakeLists.txt": f"tools/vm tools/dev kernel device/qemu include {_SIMULATOR_API}",
    "tools/*": _PUBLIC_API,
}
_LAYERED = {PurePath(row).parts[0] for row in _MAY_KNOW}

_SOURCE_SUFFIXES = (".c", ".h", ".cpp", ".hpp", ".inc", ".def", ".S", ".fbs")
_CMAKE_SUFFIXES = ("CMakeLists.txt", ".cmake")
_INCLUDE_PATH = (".", "include", "include/uapi", "device/sim/include")


def applies_to(name: str) -> bool:
    return PurePath(name).parts[0] in _LAYERED and name.endswith(_SOURCE_SUFFIXES + _CMAKE_SUFFIXES)


def _known_to(name: str) -> list[PurePath]:
    """The file's own layer, then what its row allows. Nothing if it has no row."""
    for row, others in _MAY_KNOW.items():
        layer = PurePath(*PurePath(name).parts[: len(PurePath(row).parts)])
        if layer.match(row):
            return [layer, *map(PurePath, others.split())]
    return []


class _Tree:
    """Finds what a file refers to, as a line number, the words used, and the path they mean."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._generated = {f"{path.stem}_generated.h": path for path in self._all("*.fbs")}
        self.libraries = {
            library: path.parent
            for path in self._all("CMakeLists.txt")
            for library in re.findall(r"add_library\(\s*([\w:-]+)", path.read_text())
        }

    def _all(self, pattern: str) -> list[Path]:
        return [path for folder in sorted(_LAYERED) for path in (self._top / folder).rglob(pattern)]

    def includes(self, file: Path) -> Iterator[tuple[int, str, Path]]:
        folders = [file.parent, *(self._top / folder for folder in _INCLUDE_PATH)]
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if found := re.match(r'\s*#?\s*include\s*["<]([^">]+)', line):
                places = [folder / found[1] for folder in folders]
                if path := next(filter(Path.is_file, places), self._generated.get(found[1])):
                    yield number, found[1], path

    def cmake_references(self, file: Path) -> Iterator[tuple[int, str, Path]]:
        variables = {
            "PROJECT_SOURCE_DIR": self._top,
            "CMAKE_SOURCE_DIR": self._top,
            "CMAKE_CURRENT_SOURCE_DIR": file.parent,
            "CMAKE_CURRENT_LIST_DIR": file.parent,
        }

        def path_of(word: str) -> Path | None:
            if start := re.match(r"(?:-I)?\$\{(\w+)\}/?(.*)", word):
                return variables[start[1]] / start[2] if start[1] in variables else None
            return file.parent / word

        for number, line in enumerate(file.read_text().splitlines(), 1):
            words = re.findall(r"(?:[\w${}./*-]|::)+", line.partition("#")[0])
            for word in words:
                if path := self.libraries.get(word) or path_of(word):
                    yield number, word, path
            if len(words) == 3 and words[0] == "set" and (path := path_of(words[2])):
                variables[words[1]] = path


def check(top: Path, names: list[str]) -> str:
    """The findings for these files, whose names start from `top`, a resolved path."""
    tree, findings = _Tree(top), []
    for name in names:
        if not (known := _known_to(name)):
            findings.append(f"{name}: its folder has no row")
            continue
        references = tree.cmake_references if name.endswith(_CMAKE_SUFFIXES) else tree.includes
        for number, words, place in references(top / name):
            if PurePath(words) in known or not place.resolve().is_relative_to(top):
                continue
            path = place.resolve().relative_to(top)
            is_ours = any(path.is_relative_to(folder) for folder in (*_LAYERED, "tests"))
            # A search path may be a folder above what is allowed. Its includes are checked.
            is_above = words not in tree.libraries and any(k.is_relative_to(path) for k in known)
            if is_ours and not is_above and not any(map(path.is_relative_to, known)):
                findings.append(f"{name}:{number}: {known[0]} may not know {path} ({words})")
    return "".join(f"{finding}; see tools/dev/layers.py\n" for finding in findings)

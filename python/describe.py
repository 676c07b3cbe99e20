# SPDX-License-Identifier: MIT
"""describe.py PYPROJECT VERSION FOLDER: writes the metadata that pip would install.

With it, frameworks find the package's entry points in the build tree too.
"""

import sys
import tomllib
from pathlib import Path


def main(pyproject: str, version: str, folder: str) -> None:
    project = tomllib.loads(Path(pyproject).read_text())["project"]
    info = Path(folder) / "npu_stack.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {version}\n"
    )
    lines = []
    for group, entries in project.get("entry-points", {}).items():
        lines += [f"[{group}]\n", *(f"{name} = {target}\n" for name, target in entries.items())]
    (info / "entry_points.txt").write_text("".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])

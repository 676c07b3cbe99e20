# SPDX-License-Identifier: MIT
"""The libraries that come with the package."""

from pathlib import Path

from ._errors import Error, Status


def library_path(name: str) -> Path:
    """Where one of them is, such as "libnpu-litert.so"."""
    path = Path(__file__).parent / "lib" / name
    if not path.exists():
        raise Error(
            f"npu_stack was built without {name}, whose framework's headers were not at hand; "
            "in the checkout, run `./dev build --all` and install the package again",
            Status.IO,
        )
    return path

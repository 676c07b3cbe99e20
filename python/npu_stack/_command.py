# SPDX-License-Identifier: MIT
"""What the package's commands have in common."""

import argparse

from . import _native


def parser(module: str, description: str | None, *examples: str) -> argparse.ArgumentParser:
    """For `python -m MODULE`. Each example is the words that follow that."""
    command = f"python -m {module}"
    made = argparse.ArgumentParser(
        prog=command,
        description=description,
        epilog="examples:" + "".join(f"\n  $ {command} {words}".rstrip() for words in examples),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    made.add_argument("--version", action="version", version=_native.version())
    return made

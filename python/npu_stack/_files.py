# SPDX-License-Identifier: MIT
"""The libraries that come with the package, and the files that its commands write."""

import contextlib
import os
import signal
from pathlib import Path

from ._errors import Error, Status


def library_path(name: str) -> Path:
    """Where one of the libraries is, such as "libnpu-litert.so"."""
    path = Path(__file__).parent / "lib" / name
    if not path.exists():
        raise Error(
            f"npu_stack was built without {name}, whose framework was not at hand; "
            "in the checkout, run `./dev build --all` and install the package again",
            Status.IO,
        )
    return path


def _stop(number: int, _: object) -> None:
    raise SystemExit(128 + number)


def write_whole(path: Path, content: bytes) -> None:
    """Afterwards the file has all of the content, or is as it was. No other file is left."""
    target = path.resolve()
    partial = target.with_name(f".npu-{os.getpid()}.tmp")
    fatal = [n for n in (signal.SIGHUP, signal.SIGTERM) if signal.getsignal(n) == signal.SIG_DFL]
    try:
        for number in fatal:
            signal.signal(number, _stop)
        partial.write_bytes(content)
        partial.replace(target)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)

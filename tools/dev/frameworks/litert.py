# SPDX-License-Identifier: MIT
"""The LiteRT delegate's headers, and the runtimes that it and the converter are tested with."""

import sys
from pathlib import Path

from .. import debian, python_env
from ..cache import Cache, Part, Release
from . import Framework, Suite


def _headers(cache: Cache) -> Release:
    """include/. No wheel has them, and of Debian's stable packages only Mesa's source does."""
    suite = debian.suite(cache, "trixie")
    version = suite.source_version("mesa")

    def unpack(folder: Path) -> None:
        suite.unpack_source("mesa", version, folder, "include/tensorflow")

    return Release(version, unpack)


HEADERS = Part("tflite-headers", "TensorFlow Lite's headers", 60, _headers)
OLD_RUNTIME = python_env.environment(
    "python-tflite-runtime",
    "the Python of Teflon's script",
    120,
    "tflite-runtime==2.14.0",
    "numpy==1.26.4",
    "pillow==13.0.0",
)
EXAMPLES = python_env.environment(
    "python-examples",
    "the examples' Python",
    400,
    "ai-edge-litert==2.4.1",
    "opencv-python-headless==5.1.0.95",
    python_env.PYTEST,
    *python_env.SHARED,
)
TENSORFLOW = python_env.environment(
    "python-tensorflow",
    "TensorFlow",
    1800,
    "tensorflow-cpu==2.22.0",
    python_env.PYTEST,
    *python_env.SHARED,
)

# tflite-runtime has no wheel for a later Python.
_OLD = (OLD_RUNTIME,) if sys.version_info < (3, 12) else ()
FRAMEWORK = Framework(
    build=(HEADERS,),
    test=(EXAMPLES, *_OLD),
    long=(TENSORFLOW,),
    bench=Suite("litert_delegate.py", python_env.TEST, ("npu", "npu-litert")),
)

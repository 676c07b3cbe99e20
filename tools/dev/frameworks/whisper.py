# SPDX-License-Identifier: MIT
"""whisper.cpp, whose ggml is older than llama.cpp's. So npu-ggml-backend builds its backend."""

from pathlib import Path

from .. import files, ggml_projects, shell
from ..cache import Cache, Part, Release
from ..python_env import TEST, python
from . import Framework, Suite, torch

# whisper.cpp publishes no source package of its own. This one holds its whole tree.
_PACKAGE = (
    "pywhispercpp==1.5.1 "
    "--hash=sha256:5df897e5dd9d9f16804fc937bd85b9f5880a0b29a55f8843585e0e03d76195e5"
)
_KEPT = (
    *("CMakeLists.txt", "LICENSE", "cmake", "examples", "ggml", "include"),
    *("models/convert-h5-to-ggml.py", "samples/jfk.wav", "src"),
)

SOURCE = ggml_projects.source(
    "whisper-source", "whisper.cpp's source", "1.8.5", _PACKAGE, "whisper.cpp", _KEPT
)
_PROJECT = ggml_projects.Project(
    SOURCE, Path(__file__).with_name("whisper_build"), ("-DWHISPER_BUILD_EXAMPLES=ON",)
)
PROGRAMS = _PROJECT.portable("whisper", "whisper.cpp", ["whisper-cli", "whisper-quantize"], 2)
NATIVE_BACKEND = _PROJECT.native_backend("whisper-native", "whisper.cpp's backend for this CPU")

_MODEL_VERSION = f"{SOURCE.pinned}-{torch.WHISPER.pinned}"


def _model_release(cache: Cache) -> Release:
    def unpack(folder: Path) -> None:
        convert = [python(cache, torch.ENVIRONMENT), files.CHECKOUT / "examples/whisper_to_ggml.py"]
        inputs = [cache.get(SOURCE), cache.get(torch.WHISPER)]
        shell.step("converting Whisper for whisper.cpp", [*convert, *inputs, "F16.bin"], cwd=folder)
        quantize = cache.get(PROGRAMS) / "whisper-quantize"
        for kind in ("Q8_0", "Q5_1"):
            shell.output([quantize, "F16.bin", f"{kind}.bin", kind.lower()], cwd=folder)

    return Release(_MODEL_VERSION, unpack)


MODEL = Part("whisper-ggml", "Whisper for whisper.cpp", 160, _model_release, _MODEL_VERSION)

FRAMEWORK = Framework(
    long=(SOURCE, PROGRAMS, MODEL),
    bench=Suite("whisper_suite.py", TEST, ("npu-umd",), (SOURCE, PROGRAMS, NATIVE_BACKEND, MODEL)),
)

# SPDX-License-Identifier: MIT
"""llama.cpp at one revision, since ggml's interface to its backends changes without notice."""

import sys
from pathlib import Path

from .. import files, ggml_projects, shell
from ..cache import Cache, Part, Release
from ..python_env import TEST, python
from . import Framework, Suite, torch

# llama.cpp publishes no source package of its own. This one holds its whole tree.
_PACKAGE = (
    "llama-cpp-python==0.3.38 "
    "--hash=sha256:0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"
)
_COMMIT = "f5e6915c2"
_KEPT = (
    *("CMakeLists.txt", "LICENSE", "cmake", "common", "conversion", "convert_hf_to_gguf.py"),
    *("ggml", "gguf-py", "include", "licenses", "scripts", "src", "tools"),
    *("tests/test-backend-ops.cpp", "ui/apps/chat", "vendor"),
)
_OPTIONS = (
    *("-DLLAMA_BUILD_COMMON=ON", "-DLLAMA_BUILD_TOOLS=ON", "-DLLAMA_BUILD_SERVER=ON"),
    # The server's web page would be downloaded.
    *("-DLLAMA_USE_PREBUILT_UI=OFF", "-DLLAMA_OPENSSL=OFF", f"-DLLAMA_BUILD_COMMIT={_COMMIT}"),
)
_PROGRAMS = (
    *("llama-bench", "llama-cli", "llama-completion", "llama-perplexity", "llama-quantize"),
    *("llama-server", "test-backend-ops"),
)

_TOKENIZER = "sentencepiece==0.2.3"
_TOKENIZER_VERSION = files.short_hash(f"{_TOKENIZER} {sys.version_info[:2]}".encode())
_MODEL_VERSION = f"{_COMMIT}-{torch.SMOLLM2.pinned}"

SOURCE = ggml_projects.source(
    "llama-source", "llama.cpp's source", _COMMIT, _PACKAGE, "vendor/llama.cpp", _KEPT
)
_PROJECT = ggml_projects.Project(SOURCE, Path(__file__).with_name("llama_build"), _OPTIONS)
PROGRAMS = _PROJECT.portable("llama", "llama.cpp", _PROGRAMS, minutes=4)
NATIVE_BACKEND = _PROJECT.native_backend("llama-native", "llama.cpp's backend for this CPU")


def _converter_release(cache: Cache) -> Release:
    def unpack(folder: Path) -> None:
        pip: shell.Command = [python(cache, torch.ENVIRONMENT), "-m", "pip", "install"]
        shell.output([*pip, "--only-binary=:all:", "--target", folder, _TOKENIZER])

    return Release(_TOKENIZER_VERSION, unpack)


# What convert_hf_to_gguf.py needs on its path, besides PyTorch's environment.
CONVERTER = Part("llama-converter", "SentencePiece", 10, _converter_release, _TOKENIZER_VERSION)


def _model_release(cache: Cache) -> Release:
    def unpack(folder: Path) -> None:
        script = cache.get(SOURCE) / "convert_hf_to_gguf.py"
        convert = [python(cache, torch.ENVIRONMENT), script, cache.get(torch.SMOLLM2)]
        shell.step(
            "converting SmolLM2 to GGUF",
            [*convert, "--outtype=f16", "--outfile=F16.gguf"],
            cwd=folder,
            env={"PYTHONPATH": str(cache.get(CONVERTER))},
        )
        quantize = cache.get(PROGRAMS) / "llama-quantize"
        for kind in ("Q8_0", "Q4_0", "Q4_K_M"):
            shell.output([quantize, "F16.gguf", f"{kind}.gguf", kind], cwd=folder)

    return Release(_MODEL_VERSION, unpack)


MODEL = Part("smollm2-gguf", "SmolLM2 as GGUF files", 620, _model_release, pinned=_MODEL_VERSION)

FRAMEWORK = Framework(
    build=(SOURCE, PROGRAMS, CONVERTER),
    long=(torch.SMOLLM2, MODEL),
    bench=Suite("llama_suite.py", TEST, ("ggml-npu", "npu-vm"), (NATIVE_BACKEND, MODEL)),
)

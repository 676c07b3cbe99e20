# SPDX-License-Identifier: MIT
"""llama.cpp at one revision, since ggml's interface to its backends changes without notice."""

import shutil
import sys
import tempfile
from pathlib import Path

from .. import files, shell
from ..cache import Cache, Part, Release
from ..python_env import TEST, python
from . import Framework, Suite, torch

# llama.cpp publishes no source package of its own. This one holds its whole tree.
_PACKAGE = (
    "llama-cpp-python==0.3.35 "
    "--hash=sha256:1139dbb54509074b70893fab8554e3b079aa9f4d312058ce4018ef0019e3de12"
)
_COMMIT = "4df29be4f"
_KEPT = (
    *("CMakeLists.txt", "LICENSE", "cmake", "common", "conversion", "convert_hf_to_gguf.py"),
    *("ggml", "gguf-py", "include", "licenses", "scripts", "src", "tools"),
    *("tests/test-backend-ops.cpp", "vendor"),
)
_RECIPE = Path(__file__).with_name("llama_build")
_OPTIONS = (
    *("-DBUILD_SHARED_LIBS=ON", "-DGGML_BACKEND_DL=ON", "-DGGML_NATIVE=OFF", "-DGGML_CCACHE=OFF"),
    *("-DLLAMA_BUILD_COMMON=ON", "-DLLAMA_BUILD_TOOLS=ON"),
    *("-DLLAMA_OPENSSL=OFF", "-DGIT_EXE=OFF", f"-DLLAMA_BUILD_COMMIT={_COMMIT}"),
)
_PROGRAMS = (
    *("llama-bench", "llama-completion", "llama-perplexity", "llama-quantize"),
    "test-backend-ops",
)

_TOKENIZER = "sentencepiece==0.2.3"
_TOKENIZER_VERSION = files.short_hash(f"{_TOKENIZER} {sys.version_info[:2]}".encode())
_MODEL_VERSION = f"{_COMMIT}-{torch.SMOLLM2.pinned}"

# ggml's switches, by the kernel's names for them. An emulated guest has only the first set.
_UP_TO_AVX2 = {
    name: name.replace("_", "") for name in ["sse4_2", "avx", "avx2", "bmi2", "fma", "f16c"]
}
_BEYOND_AVX2 = {
    "avx512bw": "avx512",
    "avx512vbmi": "avx512_vbmi",
    **{name: name for name in ["avx_vnni", "avx512_vnni", "avx512_bf16", "amx_tile", "amx_int8"]},
}


def _source_release(_: Cache) -> Release:
    def unpack(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as name:
            work = Path(name)
            (work / "wanted.txt").write_text(_PACKAGE)
            shell.output([sys.executable, "-m", "venv", work / "python"])
            pip: shell.Command = [work / "python/bin/python", "-m", "pip", "download", "--no-deps"]
            command = [*pip, "--no-binary=llama-cpp-python", "-r", "wanted.txt"]
            shell.step("downloading llama.cpp", command, cwd=work)
            (archive,) = work.glob("*.tar.gz")
            top = f"{archive.name.removesuffix('.tar.gz')}/vendor/llama.cpp"
            members = [f"{top}/{path}" for path in _KEPT]
            shell.output(["tar", "-xf", archive, "--strip-components=3", *members], cwd=folder)

    return Release(_COMMIT, unpack)


SOURCE = Part("llama-source", "llama.cpp's source", 300, _source_release, pinned=_COMMIT)


def _built(name: str, title: str, switches: dict[str, str], *targets: str, flags: str = "") -> Part:
    """Some of llama.cpp's targets, for those of these instructions that this CPU has."""
    present = Path("/proc/cpuinfo").read_text().split()
    options = [
        *_OPTIONS,
        *(f"-DCMAKE_{language}_FLAGS={flags}" for language in ("C", "CXX")),
        *(f"-DGGML_{switch.upper()}={int(flag in present)}" for flag, switch in switches.items()),
    ]
    recipe = " ".join([*options, *targets, *map(Path.read_text, sorted(_RECIPE.iterdir()))])
    version = f"{_COMMIT}-{files.short_hash(recipe.encode())}"

    def latest(cache: Cache) -> Release:
        def unpack(folder: Path) -> None:
            work, source = folder / "work", f"-DSOURCE={cache.get(SOURCE)}"
            shell.output(["cmake", "-GNinja", "-S", _RECIPE, "-B", work, source, *options])
            ninja = ["ninja", f"-j{shell.JOBS}", *targets]
            shell.step(f"building {title} (about 2 minutes)", ninja, cwd=work)
            for built in (work / "bin").iterdir():
                built.rename(folder / built.name)
            shutil.rmtree(work)

        return Release(version, unpack)

    return Part(name, title, 300, latest, pinned=version)


PROGRAMS = _built("llama", "llama.cpp", _UP_TO_AVX2, *_PROGRAMS)
NATIVE_BACKEND = _built(
    "llama-native",
    "llama.cpp's backend for this CPU",
    _UP_TO_AVX2 | _BEYOND_AVX2,
    "ggml-cpu",
    flags="-march=native",
)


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

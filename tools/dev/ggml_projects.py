# SPDX-License-Identifier: MIT
"""How llama.cpp and whisper.cpp, which each carry a ggml, are fetched and built."""

import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import files, shell
from .cache import Cache, Part, Release

_OPTIONS = (
    *("-DBUILD_SHARED_LIBS=ON", "-DGGML_BACKEND_DL=ON", "-DGGML_NATIVE=OFF"),
    *("-DGGML_CCACHE=OFF", "-DGIT_EXE=OFF"),
)

# ggml's switches, by the kernel's names for them. An emulated guest has only the first set.
_UP_TO_AVX2 = {
    name: name.replace("_", "") for name in ["sse4_2", "avx", "avx2", "bmi2", "fma", "f16c"]
}
_BEYOND_AVX2 = {
    "avx512bw": "avx512",
    "avx512vbmi": "avx512_vbmi",
    **{name: name for name in ["avx_vnni", "avx512_vnni", "avx512_bf16", "amx_tile", "amx_int8"]},
}


def source(
    name: str, title: str, version: str, requirement: str, inside: str, kept: Sequence[str]
) -> Part:
    """The `kept` paths of the folder `inside` a Python source package, which has a hash."""

    def unpack(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as temporary:
            work = Path(temporary)
            (work / "wanted.txt").write_text(requirement)
            shell.output([sys.executable, "-m", "venv", work / "python"])
            pip: shell.Command = [work / "python/bin/python", "-m", "pip", "download", "--no-deps"]
            command = [*pip, f"--no-binary={requirement.partition('==')[0]}", "-r", "wanted.txt"]
            shell.step(f"downloading {title}", command, cwd=work)
            (archive,) = work.glob("*.tar.gz")
            top = Path(archive.name.removesuffix(".tar.gz"), inside)
            strip = f"--strip-components={len(top.parts)}"
            shell.output(["tar", "-xf", archive, strip, *(top / path for path in kept)], cwd=folder)

    return Part(name, title, 300, lambda _: Release(version, unpack), pinned=version)


@dataclass(frozen=True)
class Project:
    source: Part
    recipe: Path  # a CMake project, which is given the source's folder as SOURCE
    options: tuple[str, ...]

    def portable(self, name: str, title: str, targets: Sequence[str], minutes: int) -> Part:
        """Programs that run in an emulated guest too."""
        return self._built(name, title, _UP_TO_AVX2, targets, minutes)

    def native_backend(self, name: str, title: str) -> Part:
        """The benchmarks' peer."""
        return self._built(
            name, title, _UP_TO_AVX2 | _BEYOND_AVX2, ["ggml-cpu"], 1, "-march=native"
        )

    def _built(
        self,
        name: str,
        title: str,
        switches: dict[str, str],
        targets: Sequence[str],
        minutes: int,
        flags: str = "",
    ) -> Part:
        """Some targets, for those of these instructions that this CPU has."""
        present = Path("/proc/cpuinfo").read_text().split()
        options = [
            *_OPTIONS,
            *self.options,
            *(f"-DCMAKE_{language}_FLAGS={flags}" for language in ("C", "CXX")),
            *(f"-DGGML_{word.upper()}={int(flag in present)}" for flag, word in switches.items()),
        ]
        recipe = " ".join([*options, *targets, *map(Path.read_text, sorted(self.recipe.iterdir()))])
        version = f"{self.source.pinned}-{files.short_hash(recipe.encode())}"

        def latest(cache: Cache) -> Release:
            def unpack(folder: Path) -> None:
                work, tree = folder / "work", f"-DSOURCE={cache.get(self.source)}"
                shell.output(["cmake", "-GNinja", "-S", self.recipe, "-B", work, tree, *options])
                ninja = ["ninja", f"-j{shell.JOBS}", *targets]
                shell.step(f"building {title} (about {minutes} min)", ninja, cwd=work)
                for built in (work / "bin").iterdir():
                    built.rename(folder / built.name)
                shutil.rmtree(work)

            return Release(version, unpack)

        return Part(name, title, 300, latest, pinned=version)

# SPDX-License-Identifier: MIT
"""./dev package --wheels: npu_stack and npu_stack_vm, with the libraries that a system may lack."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from . import commands, debian, files, frameworks, host, package, parts, project, python_env, shell
from .cache import Cache, Part, Release
from .download import unpack_conda_package
from .frameworks import litert, onnxruntime, torch
from .frameworks.package import BUILD
from .shell import say

TOOLS = python_env.environment(
    "python-wheels", "the wheels' tools", 40, "auditwheel==6.8.2", "wheel==0.48.0"
)
# Debian 12's is too old for auditwheel.
_PATCHELF_RELEASE = "0.17.2-h58526e2_0"
_PATCHELF_SHA256 = "eb355ac225be2f698e19dba4dcab7cb0748225677a9799e9cc8e4cadc3cb738f"
# The framework that loads a plug-in has these.
_OF_THE_FRAMEWORKS = ("libc10.so", "libtorch_cpu.so", "libexecutorch.so")
# The C and C++ runtimes. manylinux would also let us count on GLib, which a small system lacks.
_EVERYWHERE = re.compile(r"lib(c|m|gcc_s|stdc\+\+|npu-.*)\.so")
_FONT_PACKAGE = "fonts-dejavu-core"
_VM = "npu_stack_vm"
_VM_COMMANDS = ("npu-vm", "npu-qemu", "npu-vfio-user")


def _later_python(cache: Cache) -> Release:
    suite = debian.suite(cache, "trixie")
    return parts.headers_of(suite, suite.package("libpython3-dev").dependency("libpython3."))


_LATER_PYTHON = Part("later-python", "a later Python's headers", 30, _later_python)


def _unpack_patchelf(folder: Path) -> None:
    unpack_conda_package(f"patchelf-{_PATCHELF_RELEASE}", _PATCHELF_SHA256, "bin", folder / "bin")


_PATCHELF = Part(
    "patchelf",
    "patchelf",
    2,
    lambda _: Release(_PATCHELF_RELEASE, _unpack_patchelf),
    pinned=_PATCHELF_RELEASE,
)


def fetch_parts(cache: Cache) -> None:
    """What pip's build can have within a minute, and without root."""
    host.kernel_compiler()
    for part in (parts.HIGHWAY, litert.HEADERS, onnxruntime.HEADERS):
        cache.get(part)
    if not cache.find(torch.ENVIRONMENT):
        cache.get(torch.EXECUTORCH)


def _system_libraries(programs: list[Path]) -> dict[str, Path]:
    """Those that a wheel must bring, by the names that they are asked for."""
    listing = "".join(shell.attempt(["ldd", program]).stdout for program in programs)
    found = re.findall(r"^\t(\S+) => (/(?:usr/)?lib/\S+)", listing, re.MULTILINE)
    return {name: Path(path) for name, path in found if not _EVERYWHERE.match(name)}


def _owner(library: Path) -> str:
    return shell.output(["dpkg", "--search", f"*-gnu/{library.name}"]).partition(":")[0]


def _describe_sources(folder: Path, packages: set[str], *lines: str) -> None:
    """SOURCES.txt, and the terms of each Debian package from which something is taken."""
    query = ["dpkg-query", "--show", "--showformat=${source:Package} (= ${source:Version})\n"]
    sources = sorted({*shell.output([*query, *packages]).splitlines(), *lines})
    (folder / "SOURCES.txt").write_text(
        f"This wheel is built from npu-stack {files.version()}, and holds parts of the Debian\n"
        "source packages below, under their own licences. `apt-get source NAME=VERSION` fetches\n"
        "one, and https://snapshot.debian.org/ keeps every version. What npu-stack changes in\n"
        "QEMU, and its driver, are in source/ beside this file if the wheel has those.\n\n"
        + "".join(f"{source}\n" for source in sources)
    )
    for name in packages:
        # Small images leave /usr/share/doc out, but for these files.
        terms = Path("/usr/share/doc") / name / "copyright"
        files.copy_if_changed(terms, folder / "licences" / f"{name}.txt")


def _pack(cache: Cache, tree: Path, results: Path) -> None:
    """Have auditwheel add the libraries that are still missing, and find the platform's tag."""
    python = python_env.python(cache, TOOLS)
    shell.output([python, "-m", "wheel", "pack", tree, "--dest-dir", tree.parent])
    (wheel,) = tree.parent.glob("*.whl")
    excluded = [f"--exclude={name}" for name in _OF_THE_FRAMEWORKS]
    command: shell.Command = [python, "-m", "auditwheel", "repair", *excluded, "-w", results, wheel]
    path = {"PATH": f"{cache.get(_PATCHELF)}/bin:{os.environ['PATH']}"}
    shell.step(f"checking {wheel.name}", command, env=path)
    wheel.unlink()


def _build_package(cache: Cache, work: Path) -> Path:
    """Returns the unpacked wheel."""
    settings = {
        "cmake.define.NPU_SETUP_CACHE": cache.root,
        "build-dir": package.RESULTS / "wheel-build",
    }
    spans_versions = sys.version_info < (3, 12)
    if spans_versions:
        settings["cmake.define.NPU_LATER_PYTHON"] = cache.get(_LATER_PYTHON) / "include"
    pip: shell.Command = [python_env.python(cache, BUILD), "-m", "pip", "wheel", files.CHECKOUT]
    options = [f"--config-settings={key}={value}" for key, value in settings.items()]
    options += ["--no-build-isolation", "--no-deps", "--no-index", "--verbose"]
    jobs = {"CMAKE_BUILD_PARALLEL_LEVEL": str(shell.JOBS)}
    shell.step("building npu_stack", [*pip, *options, "--wheel-dir", work], env=jobs)

    (wheel,) = work.glob("*.whl")
    shell.output([python_env.python(cache, TOOLS), "-m", "wheel", "unpack", wheel, "-d", work])
    wheel.unlink()
    tree = work / f"npu_stack-{files.version()}"
    if spans_versions:
        (record,) = tree.glob("*.dist-info/WHEEL")
        record.write_text(record.read_text().replace("cp311-cp311", "cp311-abi3"))
    binaries = [tree / "npu_stack/bin/npu", *tree.glob("npu_stack/lib/*.so*")]
    owners = set(map(_owner, _system_libraries(binaries).values()))
    _describe_sources(tree / "npu_stack", {*owners, _FONT_PACKAGE, *host.LIBRARIES.split()})
    return tree


def _describe_vm(tree: Path) -> None:
    version = files.version()
    info = tree / f"{_VM}-{version}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(
        f"Metadata-Version: 2.4\nName: npu-stack-vm\nVersion: {version}\n"
        "Summary: Run a command in a virtual machine that has an NPU\n"
        f"License: Mostly GPL-2.0, for Linux and QEMU; {_VM}/SOURCES.txt has the sources\n"
        f"Requires-Python: >=3.11\nRequires-Dist: npu-stack=={version}\n"
    )
    (info / "WHEEL").write_text(
        "Wheel-Version: 1.0\nGenerator: npu-stack\nRoot-Is-Purelib: false\n"
        "Tag: py3-none-linux_x86_64\n"
    )
    scripts = "".join(f"{name} = {_VM}:{name.replace('-', '_')}\n" for name in _VM_COMMANDS)
    (info / "entry_points.txt").write_text(f"[console_scripts]\n{scripts}")
    (tree / _VM / "VERSION").write_text(version)


def _stage_vm(cache: Cache, work: Path, simulator: Path) -> Path:
    """What `cmake --install` gives npu-vm, without links, which a wheel cannot hold."""
    tree, prefix = work / f"{_VM}-{files.version()}", work / "prefix"
    home = tree / _VM
    shell.output(["cmake", "--install", files.BUILD, "--prefix", prefix, "--component", "vm"])
    tree.mkdir()
    (prefix / "lib/npu-stack").rename(home)
    for link in list(filter(Path.is_symlink, home.rglob("*"))):
        link.unlink()
    (home / "python/vm").rename(home / "vm")
    (home / "python").rmdir()
    shutil.copy(files.CHECKOUT / f"packaging/wheel/{_VM}.py", home / "__init__.py")
    for name in ("Kbuild", "LICENSES", "device/qemu", "include/hw", "include/uapi", "kernel"):
        source, place = files.CHECKOUT / name, home / "source" / name
        shutil.copytree(source, place) if source.is_dir() else files.copy_if_changed(source, place)

    shutil.copy(simulator, home / "lib")
    libraries = _system_libraries([files.BUILD / "bin/npu-qemu", files.BUILD / "bin/npu-vfio-user"])
    for name, path in libraries.items():
        shutil.copy(path, home / "lib" / name)
    for path in (*home.glob("bin/*"), *home.glob("lib/*")):
        shell.output([cache.get(_PATCHELF) / "bin/patchelf", "--set-rpath", "$ORIGIN/../lib", path])
    shell.output(["strip", *home.glob("bin/*")])

    bundled = (cache.get(part) / "built-using" for part in (parts.STOCK_KERNEL, parts.QEMU))
    lines = [line for path in bundled for line in path.read_text().split(", ")]
    # npu-vm-init has the C library in it.
    _describe_sources(home, {"libc6", *map(_owner, libraries.values())}, *lines)
    _describe_vm(tree)
    return tree


def run(cache: Cache) -> int:
    needs = frameworks.everything()
    commands.set_up(cache, list(needs.packages), *needs.build, TOOLS, _PATCHELF)
    project.MAIN.build("npu-vm")
    with (
        files.lock(package.RESULTS / "lock"),
        tempfile.TemporaryDirectory(dir=package.RESULTS) as name,
    ):
        work, results = Path(name), Path(name) / "results"
        first = _build_package(cache, work)
        second = _stage_vm(cache, work, first / "npu_stack/lib/libnpu-sim.so.1")
        for tree in (first, second):
            _pack(cache, tree, results)
        for old in package.RESULTS.glob("*.whl"):
            old.unlink()
        made = [
            Path(shutil.move(wheel, package.RESULTS)).name for wheel in sorted(results.iterdir())
        ]
    say(f"{package.RESULTS} has {', '.join(made)}")
    if debian.host_suite() != "bookworm":
        say("they need this release's Python and C library; those of Debian 12 suit more systems")
    return 0

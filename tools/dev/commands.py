# SPDX-License-Identifier: MIT
"""What each of ./dev's commands does. Each returns the exit status."""

import runpy
from pathlib import Path

from . import (
    arm64,
    arm64_kernel,
    debug_kernel,
    files,
    frameworks,
    host,
    parts,
    project,
    python_env,
    qemu,
    shell,
    stock_qemu,
)
from .cache import Cache, Part
from .frameworks import peers
from .shell import DevError, say

_FOR_THE_DEMO = (parts.HIGHWAY, parts.STOCK_KERNEL, parts.TEFLON, parts.PICTURE)
_BENCH = files.CHECKOUT / "tools/bench"


def _fetch(cache: Cache, packages: list[str], *wanted: Part) -> None:
    compiler = host.kernel_compiler()
    host.check_resources(cache, wanted)
    host.install([compiler, *host.BUILD_PACKAGES, *packages])
    for part in wanted:
        cache.get(part)


def fetch(cache: Cache, packages: list[str], *wanted: Part) -> None:
    """Make sure of what a whole build needs, and of these."""
    _fetch(cache, packages, *_FOR_THE_DEMO, parts.QEMU, *wanted)


def set_up(cache: Cache, packages: list[str], *wanted: Part) -> None:
    fetch(cache, packages, *wanted)
    project.MAIN.configure(cache)


def deps() -> int:
    host.install([host.kernel_compiler(), *host.BUILD_PACKAGES, *frameworks.everything().packages])
    say("the packages that a build needs are installed")
    return 0


def _demo_qemu(cache: Cache) -> list[str]:
    """Options for npu-vm. Our QEMU takes minutes to build, and Debian's seconds to fetch."""
    if cache.find(parts.QEMU):
        return []
    try:
        cache.get(stock_qemu.BY_ARCHITECTURE["x86_64"])
    except DevError:
        say(f"{parts.BACKPORTS} offers no QEMU; building our own")
        cache.get(parts.QEMU)
        return []
    return ["--qemu", "stock"]


def demo(cache: Cache) -> int:
    _fetch(cache, [], *_FOR_THE_DEMO)
    options = _demo_qemu(cache)
    project.MAIN.configure(cache)
    project.MAIN.build("npu", "npu-vm")
    teflon = cache.get(parts.TEFLON)
    say("booting a guest, and running MobileNet V1 on its NPU")
    run: shell.Command = [
        *(files.BUILD / "bin/npu", "run", teflon / "mobilenet_v1_1.0_224_quant.tflite"),
        *("-i", cache.get(parts.PICTURE) / "grace_hopper.jpg"),
        *("-l", teflon / "labels_mobilenet_quant_v1_224.txt"),
    ]
    return shell.call([files.BUILD / "bin/npu-vm", *options, "--", *run], cwd=files.BUILD)


def build(cache: Cache, everything: bool) -> int:
    if everything:
        needs = frameworks.everything()
        set_up(cache, list(needs.packages), *needs.build)
    else:
        set_up(cache, [])
    project.MAIN.build()
    return 0


def _prepare_guests(cache: Cache, long: bool) -> None:
    """The guests besides the stock one. A test that lacks its own is skipped by name."""
    debug_kernel.build_module(cache, files.BUILD / "kernel/debug/npu.ko")
    pages = list(arm64_kernel.BY_PAGES) if long else ["4K"]
    emulators = list(stock_qemu.BY_ARCHITECTURE) if long else ["x86_64"]
    try:
        for name in emulators:
            cache.get(stock_qemu.BY_ARCHITECTURE[name])
        for size in pages:
            cache.get(arm64_kernel.BY_PAGES[size])
    except DevError as error:
        say(f"going on without what only {parts.BACKPORTS} has: {error}")
        return
    for size in pages:
        arm64_kernel.build_module(cache, size, *["KCFLAGS=-Werror"] * project.WERROR)
    if long:
        arm64.build(cache, "kernel-driver", "runtime", "npu-vm-init")
        arm64.build_root(cache)
        host.install(host.ARM64_QEMU_PACKAGES)
        qemu.install(cache, cache.get(parts.QEMU), files.BUILD, qemu.AARCH64)


def test(cache: Cache, everything: bool, long: bool, ctest_options: list[str]) -> int:
    everything |= long
    packages, wanted = host.TEST_PACKAGES, [python_env.TEST]
    if everything:
        needs = frameworks.everything()
        packages = [*packages, *host.FUZZ_PACKAGES, *host.PARTS_TEST_PACKAGES, *needs.packages]
        packages += host.VM_TEST_PACKAGES
        wanted += [*needs.build, *needs.test, *(needs.long if long else ())]
    if long:
        packages += [*host.LONG_TEST_PACKAGES, *host.DEB_PACKAGES, *host.IMAGE_PACKAGES]
        packages += host.ARM64_PACKAGES
        wanted.append(arm64.LIBRARIES)
    set_up(cache, packages, *wanted)
    build(cache, everything)
    if everything:
        _prepare_guests(cache, long)
    labels = ["host", "guest"] + ["all"] * everything + ["long"] * long
    passed = {project.MAIN: project.MAIN.test(labels, *ctest_options)}
    if ctest_options:
        return 0 if passed[project.MAIN] else 1

    for folder in (project.ASAN, project.TSAN, project.ARM64) if long else ():
        folder.configure(cache)
        folder.build("npu-host-tests")
        passed[folder] = folder.test(["host"], "-LE", "python")
    if everything:
        project.ASAN.configure(cache)
        project.ASAN.build("npu-fuzzers")
        # Fuzzers run for a fixed time, so they all run at once.
        fuzzed = project.ASAN.test(["fuzz"] + ["fuzz-long"] * long, "-j8")
        passed[project.ASAN] = passed.get(project.ASAN, True) and fuzzed
    failed = [f"{folder.path.name}/" for folder, good in passed.items() if not good]
    say(f"tests failed in {', '.join(failed)}" if failed else "the tests passed")
    return 1 if failed else 0


def bench(cache: Cache, arguments: list[str]) -> int:
    framework = frameworks.by_name().get(arguments[0]) if arguments else None
    if framework and framework.bench:
        suite, name, arguments = framework.bench, arguments[0], arguments[1:]
    else:
        suite, name, framework = peers.STANDARD_SUITE, "", frameworks.Framework()
    runpy.run_path(str(_BENCH / "command_line.py"))["parse"](name, arguments)
    set_up(cache, list(framework.packages), *framework.build, suite.python, *suite.parts)
    project.MAIN.build(*suite.targets)
    data: dict[str, str | Path] = {
        "NPU_BUILD": files.BUILD,
        "NPU_CACHE": "off",
        "NPU_SETUP_CACHE": cache.root,
        "ORT_DISABLE_TELEMETRY": "1",
        "PYTHONPATH": files.BUILD / "python",
        "NPU_TEFLON": cache.get(parts.TEFLON),
        "NPU_DEMO_PICTURE": cache.get(parts.PICTURE) / "grace_hopper.jpg",
    }
    python = python_env.python(cache, suite.python)
    return shell.call(
        [python, _BENCH / suite.script, *arguments],
        env={key: str(value) for key, value in data.items()},
    )


def update(cache: Cache) -> int:
    host.kernel_compiler()
    seldom = (*stock_qemu.BY_ARCHITECTURE.values(), *arm64_kernel.BY_PAGES.values(), arm64.ROOT)
    present = [part for part in (*parts.ALL, *seldom) if cache.find(part)]
    for part in present:
        cache.update(part)
    say("the next build uses these versions" if present else "nothing has been fetched yet")
    return 0

# SPDX-License-Identifier: MIT
"""npu cc, as a user runs it."""

import os
import re
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from places import CHECKOUT
from sdk_support import LEAKY_RELU, NPU, attempt, call, kernel, sections

HARDWARE = {
    name: int(value, 0)
    for name, value in re.findall(
        r"#define NPU_KERNEL_(\w+)\t+(\w+)", (CHECKOUT / "include/hw/kernel_core.h").read_text()
    )
}
LOCAL_END = HARDWARE["LOCAL_BASE"] + HARDWARE["LOCAL_SIZE"]
WITH_EVERYTHING = kernel(
    'printf("%d\\n", ++counter + table[n]++);', "int counter = 3; _Alignas(64) char table[70];"
)


def write(name, text=LEAKY_RELU):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())
    return name


def cc(*words, **variables):
    done = attempt(NPU, "cc", *words, **variables)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def refusal(*words, status=1, **variables):
    done = attempt(NPU, "cc", *words, **variables)
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    return done.stderr


def test_the_file_has_a_record_of_each_kernel():
    cc(write("src/two.c", LEAKY_RELU + kernel("y[0] = x[0];")))
    call("riscv64-unknown-elf-objcopy", "--dump-section", ".npu.kernels=records", "two.elf", "copy")
    symbols = dict(line.split()[::-2] for line in call("nm", "two.elf").splitlines())
    expected = b""
    for name, parameters, shapes in [
        ("leaky_relu", "int n, float alpha", "x[n...] -> y[n...]; cut n; alpha = 0.1"),
        ("k", "int n", "x[n] -> y[n]"),
    ]:
        text = f"{name}\0(const float* x, float* y, {parameters})\0{shapes}\0".encode()
        expected += struct.pack("<I", int(symbols[name], 16)) + text + bytes(-len(text) % 4)
    assert Path("records").read_bytes() == expected


def test_the_layout_is_the_devices_and_does_not_depend_on_the_temporary_folder(tmp_path):
    cc(write("k.c", WITH_EVERYTHING), "-falign-functions=64")
    found = sections("k.elf")
    loaded = {name: (start, start + size) for name, (start, size, used) in found.items() if used}
    assert list(loaded) == [".library", ".text", ".rodata", ".data", ".bss"]
    place, rest = divmod(loaded[".library"][0] - HARDWARE["ROM_BASE"], HARDWARE["ROM_SIZE"])
    assert (0 < place < HARDWARE["ROM_PLACES"], rest) == (True, 0)
    assert loaded[".library"][1] == loaded[".text"][0]
    assert (loaded[".data"][0] % 16, LOCAL_END - 64 < loaded[".bss"][1] <= LOCAL_END) == (0, True)

    (tmp_path / "other, odd place").mkdir()
    cc("k.c", "-falign-functions=64", "-o", "again.elf", TMPDIR="other, odd place")
    assert Path("again.elf").read_bytes() == Path("k.elf").read_bytes()
    assert b"npu-cc-" not in Path("k.elf").read_bytes()
    assert os.listdir("other, odd place") == []


def test_another_text_gets_another_place():
    cc(write("a.c"))
    cc(write("b.c", LEAKY_RELU + "\n"))
    assert sections("a.elf")[".text"][0] != sections("b.elf")[".text"][0]


def test_a_debugger_finds_the_source_from_elsewhere_and_only_the_users_lines(tmp_path):
    body = "npu_wait(npu_matmul(y, x, x, n, n, n, false)); y[0] = expf(x[npu_core()]);"
    cc(write("src/k.c", kernel(body, "#include <math.h>")), "-g0", "-gdwarf-5", "-gz")
    gdb = ["gdb-multiarch", "-nx", "-batch", "--cd=/", tmp_path / "k.elf"]
    assert body in call(*gdb, "-ex", "list k")
    assert set(re.findall(r"Version: +(\d)", call("readelf", "-wi", "k.elf"))) == {"4"}
    lines = call("readelf", "--debug-dump=decodedline", "k.elf")
    assert set(re.findall(r"^(\S+) +\d+ +0x", lines, re.M)) == {"k.c"}


def test_flags_reach_clang_and_sources_are_linked_together():
    write("inc/factor.h", "#define FACTOR (ONE + TWO)\nfloat twice(float);\n")
    write("k.c", kernel("y[0] = twice(x[0]) * FACTOR;", "#include <factor.h>"))
    cc("-c", write("twice.c", "float twice(float x) { return 2 * x; }"))
    for other in ("twice.c", "twice.o"):
        cc("-I", "inc", "k.c", "-DONE=1", "-D", "TWO=2", other, "-O0", "-lm", "--output=a.elf")
    assert re.search(r"vsetvli.*e32, m8", call(NPU, "cc", "-S", write("relu.c"), "-o", "-"))
    assert "unknown argument" in refusal("relu.c", "-fnonsense")


def test_a_kernel_may_have_its_own_function_in_place_of_the_runtimes():
    own = "int puts(const char* text) { return *text; }"
    cc(write("k.c", kernel('printf("%d", puts("a"));', own)))


@pytest.mark.parametrize("name", ["a b;$(c)'.c", "-dash.c", "@at.c", "größe.C", "no_extension"])
def test_an_odd_name_is_only_a_name(name):
    cc("--", write(name, "\ufeff" + LEAKY_RELU.replace("\n", "\r\n")))
    assert Path(name).with_suffix(".elf").read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (kernel("y[0] = z;"), r"k\.c:4:8: error: use of undeclared identifier 'z'"),
        (kernel("absent();", "void absent(void);"), r"undefined symbol: absent\n.* k\.c:4"),
        (kernel("malloc(1);", "#include <stdlib.h>"), "kernels have no heap"),
        (kernel("y[0] = t[n];", "const char t[1 << 17] = {1};"), "more than 128 KiB"),
        (kernel("y[0] = t[n];", "char t[28 * 1024 + 1];"), "more than 28 KiB"),
        (kernel("y[0] = t[n];", "char t[1 << 26];"), "more than 28 KiB"),
        (kernel("y[0] = t++;", "_Thread_local int t;"), "thread-local"),
        (LEAKY_RELU.replace("-> y", "-> z"), r"^npu: .*leaky_relu"),
    ],
    ids=lambda value: "" if "\n#" in f"\n{value}" else value[:30],
)
def test_a_mistake_is_explained_and_leaves_the_old_output(source, message):
    write("k.elf", "old")
    printed = refusal(write("k.c", source))
    assert re.search(message, printed), printed
    assert "npu-cc-" not in printed or "note:" in printed
    assert Path("k.elf").read_text() == "old"


def test_variables_may_take_all_but_the_least_stack():
    cc(write("k.c", kernel("y[0] = t[n];", "char t[28 * 1024];")))
    assert sections("k.elf")[".bss"][0] == HARDWARE["LOCAL_BASE"] + 4096


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "SOURCE is required"),
        ("k.c -o", 2, "-o needs a value"),
        ("k.c -I", 2, "-I needs a value"),
        ("k.c -o a -o b", 2, "takes one value only"),
        ("k.c -o ./k.c", 2, "would be overwritten"),
        ("k.c -o link", 2, "would be overwritten"),
        ("-o other.c k.c", 2, "is the name of a source"),
        ("absent.c", 1, "cannot read absent.c: No such file"),
        (".", 1, "not a regular file"),
        ("k.cpp", 1, "C, not C++"),
        ("k.c -o absent/k.elf", 1, "cannot write absent/k.elf"),
    ],
)
def test_a_slip_is_named(words, status, message):
    Path("link").symlink_to(write("k.c"))
    write("k.cpp")
    printed = refusal(*words.split(), status=status)
    assert (message in printed, printed.count("\n")) == (True, 1), printed
    assert Path("k.c").read_text() == LEAKY_RELU


def fake_clang(name, clang, lld, otherwise="exit 1"):
    answer = f"echo 'clang version {clang}.0.0'; echo '{f'LLD {lld}.0.0' if lld else ''}'"
    write(f"bin/{name}", f'#!/bin/sh\nif [ "$1" = -v ]; then {answer}; else {otherwise}; fi\n')
    os.chmod(f"bin/{name}", 0o755)


def test_without_a_clang_that_suits_one_message_says_what_to_install(tmp_path):
    def assert_reason(reason, chosen=""):
        printed = refusal(write("k.c"), PATH=tmp_path / "bin", NPU_CLANG=chosen)
        assert re.fullmatch(f"npu: .*{reason}; install .*clang-19 and lld-19.*\n", printed), printed

    assert_reason("PATH has no such clang")
    fake_clang("clang", 14, 14)
    assert_reason("clang is version 14")
    fake_clang("clang-21", 21, None)
    assert_reason("clang-21 has no lld")
    assert_reason("NPU_CLANG=absent is no clang that can be run", "absent")


def test_the_newest_clang_that_suits_is_run_unless_another_is_named(tmp_path):
    def chosen(named=""):
        return refusal(write("k.c"), PATH=tmp_path / "bin", NPU_CLANG=named).split()[0]

    for name, clang, lld in [("clang-20", 20, 20), ("clang-23", 23, 14), ("clang-19", 19, 19)]:
        fake_clang(name, clang, lld, f"echo {name} >&2; exit 1")
    assert (chosen(), chosen("clang-19")) == ("clang-20", "clang-19")
    fake_clang("clang", 21, 21, "echo clang >&2; exit 1")
    assert chosen() == "clang"


def test_an_interruption_leaves_nothing_behind(tmp_path):
    fake_clang("clang", 19, 19, f"echo started; exec {shutil.which('sleep')} 60")
    (tmp_path / "temporary").mkdir()
    variables = os.environ | {"NPU_CLANG": "bin/clang", "TMPDIR": "temporary"}
    options = {"env": variables, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([NPU, "cc", write("k.c")], **options) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGTERM)
    assert (process.returncode, os.listdir("temporary")) == (-signal.SIGTERM, [])

# SPDX-License-Identifier: MIT
"""npu_stack.Kernel, and kernels in graphs and models."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import snake
from places import CHECKOUT

import npu_stack as npu
from npu_stack import Role

SEVERAL = r"""#include <string.h>
NPU_KERNEL(checked, (const int32_t* x, int32_t* y, int n, int add), "x[n...] -> y[n...]; cut n") {
    for (int i = 0; i < n; ++i) {
        assert(x[i] >= 0);
        y[i] = x[i] + add;
    }
}
NPU_KERNEL(total, (const float* x, float* y, int rows, int k, bool says),
           "x[rows..., k] -> y[rows...]; cut rows; says = false") {
    for (int r = 0; r < rows; ++r) {
        y[r] = 0;
        for (int i = 0; i < k; ++i) y[r] += x[r * k + i];
    }
    if (says) printf("%d columns\n", k);
}
NPU_KERNEL(first_byte, (const void* x, uint8_t* y, int32_t* type, int x_type),
           "x[] -> y[], type[]") {
    *y = *(const uint8_t*)x, *type = x_type;
}
NPU_KERNEL(widen, (const npu_bfloat16* x, float* y, int n), "x[n] -> y[n]") {
    for (int i = 0; i < n; ++i) y[i] = npu_bfloat16_to_float(x[i]);
}
NPU_KERNEL(many, (const int8_t* x, int8_t* a, int8_t* b, int8_t* c, int8_t* d, int8_t* e, int8_t* f,
                  int8_t* g, void* h, int r, int n, int k),
           "x[r..., n] -> a[ceil(n, k)], b[n / k], c[(-n) % k], d[min(n, 0x2) * 3],"
           "e[max(n, k) - 1], f[], g[n - -2 * (k + 1)], h[n, r...]; k = 3") {
    memset(a, 1, (n + k - 1) / k), memset(b, 2, n / k), memset(c, 3, (k - n % k) % k);
    memset(d, 4, (n < 2 ? n : 2) * 3), memset(e, 5, (n > k ? n : k) - 1), *f = x[0];
    memset(g, 7, n + 2 * (k + 1)), memset(h, 8, n * r);
}
"""


@pytest.fixture(scope="module")
def several():
    elf = npu.Kernel(SEVERAL, "checked").to_bytes()
    return lambda name: npu.Kernel(elf, name, device="sim")


def test_the_example_gives_the_same_bytes_in_any_sram_by_one_job():
    x = snake.sample()
    for spec in snake.DEVICES:
        kernel = npu.Kernel(snake.kernel().to_bytes(), device=spec)
        snake.assert_is_the_case(-kernel(np.abs(x), snake.ALPHA, epsilon=snake.EPSILON), x)
        assert kernel.device.counters().jobs == 1
    assert kernel.device.info.sram_bytes == 64 << 10
    assert kernel.device.info.kernel_cores > 0


def test_the_examples_script_agrees_with_numpy_and_finds_the_sine():
    script = CHECKOUT / "examples/python/custom_kernel.py"
    error, work = subprocess.check_output([sys.executable, script], text=True).splitlines()
    assert float(error.split()[-1]) < 1e-5
    file, line = work.split()[-1].split(":")
    assert file == "snake.c"
    assert "sinf" in snake.SOURCE.read_text().splitlines()[int(line) - 1]


def test_a_saved_kernel_and_a_saved_program_need_no_compiler(tmp_path, monkeypatch):
    x = snake.sample((7, 5))
    snake.kernel().save(tmp_path / "snake.elf")
    monkeypatch.setenv("NPU_CLANG", str(tmp_path / "absent"))
    kernel = npu.Kernel(tmp_path / "snake.elf")
    assert (kernel.name, "cut batch, channels, time" in kernel.declaration) == ("snake", True)
    kernel.program(x, snake.ALPHA, epsilon=2).save(tmp_path / "snake.npu")
    (y,) = npu.Model(tmp_path / "snake.npu")(x=x, alpha=snake.ALPHA)
    np.testing.assert_allclose(y, snake.reference(x, epsilon=2), atol=1e-6)
    with pytest.raises(npu.Error, match="kernels need clang and lld"):
        npu.Kernel(snake.SOURCE)


def test_arrays_may_have_any_strides_and_lists_take_the_declared_type(several):
    checked, x = several("checked"), np.arange(24, dtype=np.int32).reshape(4, 6)
    assert np.array_equal(checked(x.T[::-2], add=1), x.T[::-2] + 1)
    assert checked(x=[[1, 2]], add=-3).tolist() == [[-2, -1]]
    assert checked(5, add=np.int8(1))[()] == 6
    assert several("widen")([1.5, -2]).tolist() == [1.5, -2]


def test_an_input_of_any_type_tells_the_kernel_which(several):
    first_byte = several("first_byte")
    results = [first_byte(x) for x in (np.int16(0x0102), 0x0304, 1 << 40, np.float32(0), 0.0)]
    assert [int(byte) for byte, _ in results] == [2, 4, 0, 0, 0]
    types = [int(type) for _, type in results]
    assert (len(set(types)), types[-1]) == (4, types[-2])


def test_empty_arrays_go_in_and_come_out(several):
    total = several("total")
    assert total(np.ones((0, 3), np.float32)).shape == (0,)
    assert total(np.ones((2, 0), np.float32)).tolist() == [0, 0]
    assert several("checked")([], add=1).dtype == np.int32


@pytest.mark.parametrize(("n", "k"), [(7, 3), (1, 4), (6, 2)])
def test_eight_outputs_have_the_shapes_that_their_expressions_give(several, n, k):
    results = several("many")(np.full((2, 3, n), 6, np.int8), k=k)
    shapes = [
        -(-n // k),
        n // k,
        -n % k,
        min(n, 2) * 3,
        max(n, k) - 1,
        (),
        n + 2 * k + 2,
        (n, 2, 3),
    ]
    for number, (result, shape) in enumerate(zip(results, shapes, strict=True), 1):
        np.testing.assert_array_equal(result, np.full(shape, number, np.int8), strict=True)


def test_a_program_is_kept_for_its_shapes_and_attributes_but_not_for_ever(several):
    checked = several("checked")
    first = checked.program([1], add=0)
    assert checked.program([2], add=0) is first
    assert checked.program([1, 2], add=0) is not first
    assert [checked([1], add=n)[0] for n in range(1, 20)] == list(range(2, 21))
    assert checked.program([1], add=0) is not first


def test_an_attribute_may_be_an_array_without_dimensions(several):
    checked = several("checked")
    assert checked([1], add=np.array(2)).tolist() == [3]
    assert checked.program([1], add=np.array(2)) is checked.program([1], add=2)
    text = 'NPU_KERNEL(fill, (const float* x, float* y, float v), "x[] -> y[]") { *y = v; }'
    fill = npu.Kernel(text, device="sim")
    with np.printoptions(precision=2):
        for value in (1.0001, 1.0002):
            assert fill(0, v=np.array(value)) == np.float32(value)


def test_a_misspelt_attribute_is_told_with_those_that_there_are(several):
    with pytest.raises(npu.Error, match=r"has no attribute 'say'; it takes says$") as raised:
        several("total")([1], say=1)
    assert str(raised.value).count("kernel.total") == 1
    with pytest.raises(npu.Error, match=r"has no attribute 'say'; it takes none$"):
        several("widen")([1], say=1)


def test_threads_may_share_a_kernel(several):
    checked = several("checked")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: checked([n] * (1 + n % 3), add=n % 2), range(48)))
    assert [x.tolist() for x in results] == [[n + n % 2] * (1 + n % 3) for n in range(48)]


def test_a_graph_has_a_kernel_among_its_other_nodes():
    graph, x = npu.Graph(), snake.sample()
    (size,) = graph.apply("abs", [graph.add_tensor(x.shape, np.float32, Role.INPUT)])
    inputs = [size, graph.add_constant(snake.ALPHA)]
    (wavy,) = graph.apply(snake.kernel(), inputs, {"epsilon": snake.EPSILON})
    graph.add_output(graph.apply("neg", [wavy])[0])
    model = npu.Model(graph.compile(), "sim")
    snake.assert_is_the_case(model(x)[0], x)
    assert model.device.counters().jobs == 1


def test_a_profile_is_that_of_the_given_inputs(several):
    checked, x = several("checked"), np.arange(999, dtype=np.int32)
    (node,) = [each for each in checked.profile(x, add=1) if each.core_cycles]
    assert (node.kind, node.bound) == ("kernel.checked", npu.Engine.CORES)
    assert node.lines[0].file.endswith("checked.c")
    assert 2 <= node.lines[0].line <= 7
    with pytest.raises(npu.Error, match=r"on these inputs .*x\[i\] >= 0"):
        checked.profile(-x, add=1)
    assert checked.device.counters().jobs == 0


def test_a_failed_assert_names_its_line_and_the_next_call_works(several):
    checked = several("checked")
    with pytest.raises(npu.Error, match=r"(?<![\w/])checked\.c:4\b") as raised:
        checked([1, -1], add=0)
    assert raised.value.status == npu.Status.JOB_FAILED
    assert checked([1, 2], add=0).tolist() == [1, 2]


def test_printf_reaches_stderr(several, capfd):
    several("total")([1, 2, 3], says=True)
    assert "3 columns\n" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("name", "inputs", "named", "error", "message"),
    [
        ("total", [np.ones(3)], {}, TypeError, "'x' .float32 .3.. was given float64"),
        ("checked", [[1.5]], {"add": 0}, TypeError, "'x' .int32 .1.. was given float64"),
        ("checked", [[1 << 40]], {"add": 0}, TypeError, "was given int64"),
        ("checked", [], {"add": 0}, TypeError, r"takes x\[n...\], and was given 0 in order"),
        ("checked", [[1]], {}, npu.Error, "add"),
        ("checked", [[1]], {"add": 0.5}, npu.Error, "add"),
        ("checked", [[1]], {"add": 1 << 40}, npu.Error, "add"),
        ("total", [[1]], {"say": 1}, npu.Error, "'say'"),
        (
            "total",
            [1],
            {},
            npu.Error,
            r"'x' has the shape \[\], but is declared as x\[rows..., k\]",
        ),
        ("many", [1], {}, npu.Error, r"'x' has the shape \[\], but is declared as x\[r..., n\]"),
        ("many", [[1]], {"k": 0}, npu.Error, "divides by zero"),
        ("many", [[1]], {"k": "3"}, npu.Error, "'k'"),
        ("many", [[1]], {"q": 1}, npu.Error, "'q'"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(several, name, inputs, named, error, message):
    with pytest.raises(error, match=message):
        several(name)(*inputs, **named)


def test_a_file_with_several_kernels_needs_one_of_their_names(several):
    with pytest.raises(npu.Error, match="give a name; it has checked, total, first_byte"):
        several(None)
    with pytest.raises(npu.Error, match="no kernel named sum; it has checked, total"):
        several("sum")


def test_a_file_that_is_missing_or_no_elf_is_named(tmp_path):
    with pytest.raises(npu.Error, match=r"cannot read .*absent\.c: No such file") as raised:
        npu.Kernel(str(tmp_path / "absent.c"))
    assert raised.value.status == npu.Status.IO
    (tmp_path / "text.elf").write_text("hello")
    with pytest.raises(npu.Error, match=r"text\.elf: the kernel file is text"):
        npu.Kernel(tmp_path / "text.elf")


def test_clang_takes_flags_and_its_errors_and_warnings_reach_the_caller():
    source = (
        'NPU_KERNEL(fill, (const float* x, float* y), "x[] -> y[]") {\n int idle; *y = VALUE; }'
    )
    with pytest.raises(npu.Error, match=r"\nfill\.c:2:\d+: error: .*'VALUE'") as raised:
        npu.Kernel(source)
    assert "npu-kernel-" not in str(raised.value)
    with pytest.warns(UserWarning, match="unused variable 'idle'") as caught:
        assert npu.Kernel(source, flags=["-DVALUE=2 + 3"])(0) == 5
    assert caught[0].filename == __file__

# SPDX-License-Identifier: MIT
"""A kernel sees what it declared, however the compiler and the device cut up its work."""

import numpy as np
import pytest

import npu_stack as npu

SOURCE = r"""
#include <math.h>
#include <npu/kernel.h>

NPU_KERNEL(affine, (const float* x, const float* w, float* y, int rows, int k, float b),
           "x[rows..., k], w[k] -> y[rows..., k]; cut rows; b = 1") {
    for (int i = 0; i < rows * k; ++i) y[i] = x[i] * w[i % k] + b;
}

NPU_KERNEL(places, (const int16_t* x, int32_t* y, int64_t* z, int a, int b, int c, int a_start,
                    int c_start, int c_total),
           "x[a, b, c] -> y[a, b, c], z[c, a]; cut a, c") {
    for (int i = 0; i < a; ++i)
        for (int k = 0; k < c; ++k) {
            for (int j = 0; j < b; ++j) y[(i * b + j) * c + k] = x[(i * b + j) * c + k] + j;
            z[k * a + i] = (int64_t)(a_start + i) * c_total + c_start + k;
        }
}

NPU_KERNEL(blocks, (const uint8_t* x, uint8_t* y, int n, int n_start, int n_total),
           "x[n] -> y[n]; cut n by 24") {
    assert(n_start % 24 == 0 && (n % 24 == 0 || n_start + n == n_total));
    for (int i = 0; i < n; ++i) y[i] = x[i / 24 * 24];
}

NPU_KERNEL(reverse, (const float* x, float* y, float* row, float* all, int rows, int k),
           "x[rows, k] -> y[rows, k]; cut rows; scratch row[k], all[rows, k]") {
    for (int r = 0; r < rows; ++r) {
        for (int i = 0; i < k; ++i) row[i] = x[r * k + k - 1 - i];
        for (int i = 0; i < k; ++i) all[r * k + i] = row[i];
    }
    for (int i = 0; i < rows * k; ++i) y[i] = all[i];
}

NPU_KERNEL(streamed, (NPU_MEMORY(const int32_t) x, NPU_MEMORY(int32_t) y, int32_t* t, int n),
           "x[n] -> y[n]; cut n; scratch t[500]") {
    for (int done = 0; done < n; done += 500) {
        int count = n - done < 500 ? n - done : 500;
        npu_wait(npu_load(t, x, 4 * done, 4 * count));
        for (int i = 0; i < count; ++i) t[i] *= 3;
        npu_store(y, 4 * done, t, 4 * count);
    }
}

NPU_KERNEL(total, (const int32_t* x, int32_t* y, int32_t* sums, int n),
           "x[n] -> y[]; all cores; scratch sums[16]") {
    int sum = 0;
    for (int i = npu_core(); i < n; i += npu_cores()) sum += x[i];
    sums[npu_core()] = sum;
    npu_barrier();
    if (npu_core() == 0) {
        *y = 0;
        for (int i = 0; i < npu_cores(); ++i) *y += sums[i];
    }
}

NPU_KERNEL(ramp, (const float* first, float* y, int count, int count_start),
           "first[] -> y[count]; cut count") {
    for (int i = 0; i < count; ++i) y[i] = *first + (count_start + i);
}

NPU_KERNEL(many, (const float* x, int a, int b, int c, int d, int e, int f,
                  NPU_MEMORY(const float) m,
                  float p, float q, float r, float s, float t, float u, float v, float w, float z,
                  signed char g, float* y),
           "x[], m[] -> y[17]") {
    float all[] = {a, b, c, d, e, f, g, p, q, r, s, t, u, v, w, z};
    for (int i = 0; i < 16; ++i) y[i] = all[i];
    npu_load(&y[16], m, 0, 4);
}

NPU_KERNEL(real, (const int8_t* x, float* y, int n, float x_scale, int x_zero_point),
           "x[n...] -> y[n...]; cut n") {
    for (int i = 0; i < n; ++i) y[i] = x_scale * (x[i] - x_zero_point);
}

NPU_KERNEL(padded, (const int32_t* x, int32_t* y, int32_t* t, int n),
           "x[n] -> y[n]; cut n; scratch t[256 - n % 256]") {
    volatile int32_t* room = t;
    const int count = 256 - n % 256;
    for (int i = 0; i < count; ++i) room[i] = x[0];
    int sum = 0;
    for (int i = 0; i < count; ++i) sum += room[i] - x[0];
    for (int i = 0; i < n; ++i) y[i] = x[i] + sum;
}

NPU_KERNEL(signed_as, (const float* x, float* y, int n, float sign), "x[n] -> y[n]") {
    for (int i = 0; i < n; ++i) y[i] = copysignf(x[i], sign);
}

NPU_KERNEL(floor_of, (const float* x, float* y, int n, float min), "x[n...] -> y[n...]; cut n") {
    for (int i = 0; i < n; ++i) y[i] = x[i] + min;
}

NPU_KERNEL(whole, (const float* x, float* y, int n), "x[n] -> y[n]") {
    for (int i = 0; i < n; ++i) y[i] = x[n - 1 - i];
}

NPU_KERNEL(slow, (const int32_t* x, int32_t* y), "x[] -> y[]") {
    volatile int count = 0;
    while (count < *x) ++count;
    *y = count;
}

NPU_KERNEL(talk, (const float* x, float* y, int lines), "x[] -> y[]") {
    for (int i = 0; i < lines; ++i) printf("%d: x is %.2f\033[2J\n", i, *x);
    *y = *x;
}
"""
DEVICES = ["", "sram=64K", "sram=64K,cores=1", "cores=3,check=on", "cores=16,sram=256K,check=on"]
RANDOM = np.random.default_rng(0)


def whole(*shape, dtype=np.float32):
    return RANDOM.integers(-50, 50, shape).astype(dtype)


@pytest.fixture(scope="module")
def elf():
    return npu.Kernel(SOURCE, "affine").to_bytes()


@pytest.fixture(params=DEVICES)
def kernel(request, elf):
    device = npu.Device(f"sim:{request.param}")
    yield lambda name: npu.Kernel(elf, name, device=device)
    assert device.counters().jobs > 0


def test_an_operand_without_the_cut_axis_is_whole_in_each_piece(kernel):
    for shape in [(7,), (1, 7), (3, 500, 67), (0, 7)]:
        x, w = whole(*shape), whole(shape[-1])
        np.testing.assert_array_equal(kernel("affine")(x, w, b=0.5), x * w + 0.5)


def test_pieces_along_two_axes_know_their_places(kernel):
    for a, b, c in [(1, 1, 5000), (5, 3, 4001), (3000, 2, 5), (2, 2, 2)]:
        x = whole(a, b, c, dtype=np.int16)
        y, z = kernel("places")(x)
        np.testing.assert_array_equal(y, x + np.arange(b)[:, None])
        np.testing.assert_array_equal(z, np.arange(a * c).reshape(a, c).T)


def test_pieces_are_whole_granules(kernel):
    for n in (5, 24, 100, 100_003):
        x = whole(n, dtype=np.uint8)
        np.testing.assert_array_equal(kernel("blocks")(x), x[np.arange(n) // 24 * 24])


def test_each_core_has_its_own_scratch(kernel):
    for shape in [(1, 5), (301, 77), (9, 3000)]:
        x = whole(*shape)
        np.testing.assert_array_equal(kernel("reverse")(x), x[:, ::-1])


def test_scratch_may_grow_as_a_piece_shrinks(kernel):
    for n in (250, 255, 20_001):
        x = whole(n, dtype=np.int32)
        np.testing.assert_array_equal(kernel("padded")(x), x)


def test_a_kernel_moves_operands_that_stay_in_memory(kernel):
    for n in (1, 499, 100_001):
        x = whole(n, dtype=np.int32)
        np.testing.assert_array_equal(kernel("streamed")(x), 3 * x)


def test_all_cores_work_together(kernel):
    x = whole(5000, dtype=np.int32)
    assert kernel("total")(x) == x.sum()


def test_an_attribute_can_be_the_axis_that_is_cut(kernel):
    np.testing.assert_array_equal(kernel("ramp")(3.0, count=70_001), 3 + np.arange(70_001))


def test_arguments_beyond_the_registers_arrive(kernel):
    values = dict(zip("abcdefg", range(-1, -8, -1), strict=True))
    values |= dict(zip("pqrstuvwz", np.arange(9) + 0.5, strict=True))
    np.testing.assert_array_equal(kernel("many")(0.0, 99.0, **values), [*values.values(), 99])


def graph_of(elf, name, x, **options):
    graph = npu.Graph()
    return (
        graph,
        npu.Kernel(elf, name),
        graph.add_tensor(x.shape, x.dtype, npu.Role.INPUT, **options),
    )


def test_a_kernel_is_told_how_its_operand_is_quantized(elf):
    x = whole(4, 9, dtype=np.int8)
    graph, real, tensor = graph_of(elf, "real", x, quantization=npu.Quantization([0.25], [-3]))
    graph.add_output(*graph.apply(real, [tensor]))
    np.testing.assert_array_equal(npu.Model(graph.compile())(x)[0], 0.25 * (x + 3))


def test_attributes_stand_in_for_a_quantization_that_is_missing(elf):
    real, x = npu.Kernel(elf, "real"), np.int8([12, 14, 16])
    assert real(x, x_scale=0.5, x_zero_point=10).tolist() == [1, 2, 3]
    assert real(x, x_scale=2, x_zero_point=-1).tolist() == [26, 30, 34]
    with pytest.raises(npu.Error, match="no quantization, so it needs the attribute 'x_scale'"):
        real(x)
    with pytest.raises(npu.Error, match="needs the attribute 'x_zero_point'"):
        real(x, x_scale=0.5)
    with pytest.raises(npu.Error, match="x_zero_point"):
        real(x, x_scale=0.5, x_zero_point=128)


def test_attributes_may_repeat_a_quantization_but_not_contradict_it(elf):
    def run(**attributes: float) -> list[float]:
        x = np.int8([7, -3])
        graph, real, tensor = graph_of(elf, "real", x, quantization=npu.Quantization([0.1], [-3]))
        graph.add_output(*graph.apply(real, [tensor], attributes))
        return npu.Model(graph.compile())(x)[0].tolist()

    assert run(x_scale=0.1, x_zero_point=-3) == [1, 0]
    with pytest.raises(npu.Error, match=r"'x_scale' is 0\.5, but 'x' has the scale 0\.1"):
        run(x_scale=0.5)
    with pytest.raises(npu.Error, match="'x_zero_point' is 0, but 'x' has the zero point -3"):
        run(x_zero_point=0)


def test_nodes_that_differ_in_the_sign_of_a_zero_stay_apart(elf):
    x = np.float32([1, -2])
    graph, signed_as, tensor = graph_of(elf, "signed_as", x)
    plus, minus = (graph.apply(signed_as, [tensor], {"sign": zero})[0] for zero in (0.0, -0.0))
    graph.add_output(*graph.apply("sub", [plus, minus]))
    assert npu.Model(graph.compile())(x)[0].tolist() == [2, 4]


@pytest.mark.parametrize("options", [{}, {"sram": "64K"}, {"fp16_compute": True}])
def test_kernels_take_views_and_temporaries_and_no_pass_changes_them(elf, options):
    x = whole(90, 70, dtype=np.float32)
    graph, shift, tensor = graph_of(elf, "floor_of", x)
    turn = {"permutation": [1, 0]}
    (turned,) = graph.apply("transpose", graph.apply("add", [tensor, tensor]), turn)
    (clamped,) = graph.apply("clamp", graph.apply(shift, [turned], {"min": -9.0}), {"min": 0.0})
    graph.add_output(*graph.apply("transpose", graph.apply(shift, [clamped], {"min": 1.0}), turn))
    (y,) = npu.Model(graph.compile(**options))(x)
    np.testing.assert_array_equal(y, np.maximum(2 * x - 9, 0) + 1)


def test_a_kernel_that_cannot_be_cut_gets_the_sram_that_temporaries_would_take(elf):
    x = whole(200_000)
    graph, mirror, tensor = graph_of(elf, "whole", x)
    (twice,) = graph.apply("add", [tensor, tensor])
    graph.add_output(*graph.apply("sub", [*graph.apply(mirror, [twice]), twice]))
    np.testing.assert_array_equal(npu.Model(graph.compile())(x)[0], 2 * (x[::-1] - x))
    with pytest.raises(npu.Error, match=r"whole needs 1600000 bytes of SRAM.*NPU_MEMORY"):
        graph.compile(sram="1M")


def test_the_option_that_an_overrun_names_raises_the_budget(elf):
    passes = np.array(60_000_000, np.int32)
    graph, slow, tensor = graph_of(elf, "slow", passes)
    graph.add_output(*graph.apply(slow, [tensor]))
    with pytest.raises(npu.Error, match=r"overran its budget.*loop_limit"):
        npu.Model(graph.compile())(passes)
    assert npu.Model(graph.compile(loop_limit=4 << 16))(passes) == [passes]


def test_printing_cannot_control_the_terminal_and_says_what_was_lost(elf, capfd):
    talk = npu.Kernel(elf, "talk")
    talk(1.5, lines=2)
    assert capfd.readouterr() == ("", "0: x is 1.50?[2J\n1: x is 1.50?[2J\n")
    talk(1.5, lines=9000)
    assert "more bytes than a run keeps" in capfd.readouterr().err

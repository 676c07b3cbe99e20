# SPDX-License-Identifier: MIT
"""Shapes that change from run to run: one copy of the weights, stored ranges, and I/O binding."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_support import (
    OPTIMISED,
    assert_close,
    floats,
    model_of,
    npu_session,
    on_cpu,
    options_of,
    work_done,
)

import npu_stack

DENSE = model_of(
    """(float[n, 512] x, float[n, 1] gain) => (float[n, 512] y) {
        p = MatMul(x, w)  q = Mul(p, gain)  y = Relu(q)
    }""",
    w=floats(512, 512),
)
WEIGHT_BYTES = 512 * 512 * 4
CACHE = model_of(
    """(float[1, 8] x, float[past, 8] keys) => (float[1, 8] y, float[total, 8] present) {
        key = MatMul(x, w)
        present = Concat<axis = 0>(keys, key)
        scores = Gemm<transB = 1>(x, present)
        weights = Softmax(scores)
        y = MatMul(weights, present)
    }""",
    w=floats(8, 8),
)


def dense_feed(n):
    return {"x": floats(n, 512), "gain": floats(n, 1)}


def test_every_length_runs_on_one_copy_of_the_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("NPU_CACHE", str(tmp_path))
    device = npu_stack.Device("sim")
    session = npu_session(DENSE, device=device, verbose=False)
    for n in [*np.random.default_rng(0).permutation(60), 3, 0]:
        assert_close(session.run(None, dense_feed(n)), on_cpu(DENSE, dense_feed(n)))
    assert device.counters().macs == (sum(range(60)) + 3) * 512 * 512
    assert device.counters().memory_used < 1.5 * WEIGHT_BYTES
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 1.5 * WEIGHT_BYTES


def test_the_weights_reach_the_device_with_the_session():
    device = npu_stack.Device("sim")
    session = npu_session(DENSE, device=device, verbose=False)
    assert device.counters().memory_used >= WEIGHT_BYTES
    assert_close(session.run(None, dense_feed(7)), on_cpu(DENSE, dense_feed(7)))
    assert device.counters().memory_used < 1.5 * WEIGHT_BYTES


def test_minilm_takes_any_length_without_more_memory():
    path = str(Path(os.environ["NPU_SETUP_CACHE"]) / "minilm-onnx/model.onnx")
    device = npu_stack.Device("sim")
    session = npu_session(path, options_of(OPTIMISED), device=device, verbose=False)
    for batch, length in [(1, 40), (1, 1), (2, 9), (1, 23)]:
        ids = np.random.default_rng(length).integers(30_000, size=(batch, length))
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        assert_close(session.run(None, feed), on_cpu(path, feed))
    assert device.counters().jobs == 4
    assert device.counters().memory_used < 1.1 * os.path.getsize(path)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_kv_cache_stays_in_the_devices_memory(in_place):
    device = npu_stack.Device("sim")
    session = npu_session(CACHE, device=device, verbose=False)
    arrays = [device.empty((3000, 8))] * 2 if in_place else [device.empty((3000, 8)) for _ in "ab"]
    keys = arrays[0][:2900] = floats(2900, 8)
    for step in range(6):
        x, (old, new) = floats(1, 8, seed=step), arrays[:: -1 if step % 2 else 1]
        binding = session.io_binding()
        binding.bind_cpu_input("x", x)
        binding.bind_input("keys", "cpu", 0, np.float32, keys.shape, old.ctypes.data)
        binding.bind_output("y")
        binding.bind_output("present", "cpu", 0, np.float32, (len(keys) + 1, 8), new.ctypes.data)
        session.run_with_iobinding(binding)
        y, keys = on_cpu(CACHE, {"x": x, "keys": keys})
        assert_close([binding.get_outputs()[0].numpy(), new[: len(keys)]], [y, keys])
    # The provider has made no buffer of its own for the cache, unless the two would overlap.
    del binding
    copies = (device.counters().memory_used - (1 if in_place else 2) * old.nbytes) / old.nbytes
    assert copies < (2.5 if in_place else 1.5)
    assert device.counters().jobs == 6


def test_a_cache_may_start_empty(capfd):
    feed = {"x": floats(1, 8), "keys": floats(0, 8)}
    assert_close(npu_session(CACHE).run(None, feed), on_cpu(CACHE, feed))
    assert work_done(capfd.readouterr().err)[0] == 1


@pytest.mark.parametrize("embedded", ["0", "1"])
def test_a_context_model_covers_a_range(embedded, tmp_path, capfd):
    onnx.save(DENSE, tmp_path / "m.onnx")
    options = options_of(**{"ep.context_enable": "1", "ep.context_embed_mode": embedded})
    npu_session(str(tmp_path / "m.onnx"), options, input_shape={"x": [range(21), 512]})
    (tmp_path / "m.onnx").unlink()
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 1.1 * WEIGHT_BYTES
    session = npu_session(str(tmp_path / "m_ctx.onnx"))
    for n in (7, 20, 0, 1):
        assert_close(session.run(None, dense_feed(n)), on_cpu(DENSE, dense_feed(n)))
    assert work_done(capfd.readouterr().err) == (4, 28 * 512 * 512)
    with pytest.raises(
        Exception, match=r"'x' cannot have the extent 21 .* covers \[0\.\.20, 512\]"
    ):
        session.run(None, dense_feed(21))


def test_a_context_model_keeps_its_branches_and_its_counts(tmp_path, capfd):
    model = model_of(
        """(bool c, float[n] x) => (int64[1, ?] y) {
            z = If<then_branch = a () => (float[n] p) { p = Relu(x) },
                   else_branch = b () => (float[n] q) { q = Floor(x) }>(c)
            y = NonZero(z)
        }"""
    )
    onnx.save(model, tmp_path / "m.onnx")
    npu_session(
        str(tmp_path / "m.onnx"), options_of(**{"ep.context_enable": "1"}), input_shape="x=1..30"
    )
    session = npu_session(str(tmp_path / "m_ctx.onnx"))
    for c in (True, False):
        feed = {"c": np.array(c), "x": floats(17)}
        assert_close(session.run(None, feed), on_cpu(model, feed))
    assert work_done(capfd.readouterr().err)[0] == 2


def test_free_extents_that_the_weights_fix_are_no_reason_to_refuse(capfd):
    model = model_of(
        "(float[n, c, h, w] x) => (float[n, 5] y) { f = Flatten(x) y = Gemm<transB = 1>(f, d) }",
        d=floats(5, 8 * 7 * 7),
    )
    feed = {"x": floats(2, 8, 7, 7)}
    assert_close(npu_session(model).run(None, feed), on_cpu(model, feed))
    assert work_done(capfd.readouterr().err) == (1, 2 * 5 * 8 * 7 * 7)


def test_a_rank_that_the_weights_imply_counts_as_known(capfd):
    model = model_of(
        """(float[1, 2, 4, n] x) => (float[?, ?, ?] y) {
            q = Squeeze(x)  s = ai.onnx.ml.Binarizer(q)  c = Conv(s, w)  y = Sin(c)
        }""",
        w=floats(4, 4, 3),
    )
    feed = {"x": floats(1, 2, 4, 16)}
    assert_close(npu_session(model, fallback=True).run(None, feed), on_cpu(model, feed))
    assert work_done(capfd.readouterr().err) == (2, 2 * 4 * 14 * 12)


@pytest.mark.parametrize(
    ("shape", "scale", "attributes"),
    [
        ((0, 1, 4, 4), 2, ""),
        ((1, 1, 7, 7), 0.5, '<mode = "linear", coordinate_transformation_mode = "align_corners">'),
    ],
)
def test_what_was_taken_at_one_shape_runs_at_another(shape, scale, attributes):
    text = f'(float[n, 1, h, w] x) => (float[?, ?, ?, ?] y) {{ y = Resize{attributes}(x, "", s) }}'
    model, feed = model_of(text, s=np.float32([1, 1, scale, scale])), {"x": floats(*shape)}
    assert_close(npu_session(model).run(None, feed), on_cpu(model, feed))

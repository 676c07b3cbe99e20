# SPDX-License-Identifier: MIT
"""Whole models in ONNX Runtime's own operators, each as one job."""

import os
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx_support import (
    CPU,
    assert_close,
    floats,
    imported,
    model_of,
    npu_session,
    on_cpu,
    options_of,
    work_done,
)

MINILM = Path(os.environ["NPU_SETUP_CACHE"]) / "minilm-onnx/model.onnx"


@pytest.mark.skipif(not MINILM.exists(), reason="./dev test --all fetches MiniLM")
def test_minilm_as_onnx_runtime_saves_it_is_one_job(tmp_path, capfd):
    path = tmp_path / "fused.onnx"
    options = options_of(ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED)
    options.optimized_model_filepath = str(path)
    ort.InferenceSession(MINILM, options, providers=CPU)
    kinds = {node.op_type for node in onnx.load(path).graph.node if node.domain}
    assert {"BiasGelu", "FusedMatMul"} <= kinds

    ids = np.arange(2000, 2024).reshape(2, 12)
    mask = (np.arange(12) < [[12], [7]]).astype(np.int64)
    feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
    expected = on_cpu(path, feed)
    assert_close(npu_session(path, strict=True).run(None, feed), expected)
    assert work_done(capfd.readouterr().err)[0] == 1
    assert_close(imported(path, feed, input_shape={"input_ids": "2x12"})[0], expected)


LAYER = """
    packed{n} = MatMul (normal{n}, projection{n})
    mixed{n}, key{n}, value{n} = com.microsoft.GroupQueryAttention
        <num_heads = 4, kv_num_heads = 2, do_rotary = 1, local_window_size = {window}>
        (packed{n}, "", "", past_key{n}, past_value{n}, last, total, cosines, sines)
    wide{n} = MatMul (mixed{n}, output{n})
    change{n} = com.microsoft.QuickGelu <alpha = 1.0> (wide{n})
    normal{m}, "", "", sum{m} = com.microsoft.SkipSimplifiedLayerNormalization
        (sum{n}, change{n}, scale)
"""
CACHES = ["key0", "value0", "key1", "value1"]


def decoder(takes_total):
    """The lengths come from the mask, as in published files, or else the total is an input."""
    pasts = ", ".join(f"float[batch, 2, past, 16] past_{name}" for name in CACHES)
    presents = ", ".join(f"float[batch, 2, all, 16] {name}" for name in CACHES)
    measure = "shape = Shape (mask) length = Gather (shape, second) total = Cast <to = 6> (length)"
    pasts += ", int32 total" if takes_total else ""
    graph = f"""(int64[batch, new] ids, int64[batch, all] mask, {pasts})
            => (float[batch, new, 64] normal2, {presents}) {{
        {"" if takes_total else measure}
        counts = ReduceSum (mask, one)
        less = Sub (counts, one)
        last = Cast <to = 6> (less)
        sum0 = Gather (table, ids)
        normal0 = SimplifiedLayerNormalization (sum0, scale)
        {LAYER.format(n=0, m=1, window=-1)}
        {LAYER.format(n=1, m=2, window=3)}
    }}"""
    angles = np.outer(np.arange(32), 100 ** -(np.arange(8) / 8)).astype("f")
    weights = {f"projection{n}": floats(64, 128, seed=n) / 4 for n in range(2)}
    weights |= {f"output{n}": floats(64, 64, seed=n) / 4 for n in range(2)}
    model = model_of(
        graph,
        one=np.array([1]),
        second=np.int64(1),
        table=floats(50, 64),
        scale=floats(64) + 1,
        cosines=np.cos(angles),
        sines=np.sin(angles),
        **weights,
    )
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    return model


@pytest.mark.parametrize("room", [0, 12], ids=["growing", "fixed"])
@pytest.mark.parametrize("takes_total", [False, True], ids=["mask", "total"])
def test_a_decoder_with_grouped_heads_takes_one_job_a_step(takes_total, room, capfd):
    model = decoder(takes_total)
    session = npu_session(model, strict=True)
    ours = theirs = [np.zeros((1, 2, room, 16), "f")] * len(CACHES)
    total, steps = 0, [5, 1, 1, 3, 1]
    for count in steps:
        total += count
        feed = {"ids": np.arange(total, total + count)[None], "mask": np.ones((1, total), np.int64)}
        feed |= {"total": np.array(total, np.int32)} if takes_total else {}
        names = [f"past_{name}" for name in CACHES]
        results = session.run(None, feed | dict(zip(names, ours, strict=True)))
        expected = on_cpu(model, feed | dict(zip(names, theirs, strict=True)))
        assert_close(results, expected)
        ours, theirs = results[1:], expected[1:]
    assert work_done(capfd.readouterr().err)[0] == len(steps)

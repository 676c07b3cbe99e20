# SPDX-License-Identifier: MIT
"""EPContext models, which keep their partitions compiled."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx_support import (
    OPTIMISED,
    assert_close,
    floats,
    model_of,
    npu,
    npu_session,
    on_cpu,
    options_of,
    work_done,
)

from npu_stack.onnxruntime import NAME, provider

TEXT = """(float[{rows}, 6] z, float[{rows}, 6] x) => (float[{rows}, 6] y, float[{rows}, 6] d) {{
    a = MatMul(x, w)
    d = Sub(z, a)
    b = ai.onnx.ml.Binarizer(a)
    y = Div(b, z)
}}"""
STATIC, FREE = (model_of(TEXT.format(rows=rows), w=floats(6, 6)) for rows in (2, "N"))
FEED = {"x": floats(2, 6), "z": floats(2, 6, seed=1) + 2}


def write_context(model, folder, embed, options=None):
    folder.mkdir(exist_ok=True)
    onnx.save(model, folder / "m.onnx")
    options = options or options_of()
    options.add_session_config_entry("ep.context_enable", "1")
    options.add_session_config_entry("ep.context_embed_mode", str(int(embed)))
    npu_session(folder / "m.onnx", options, fallback=True)
    (folder / "m.onnx").unlink()
    return folder / "m_ctx.onnx"


def assert_runs_without_compiling(path, capfd):
    capfd.readouterr()
    assert_close(npu_session(path, fallback=True).run(None, FEED), on_cpu(STATIC, FEED))
    log = capfd.readouterr().err
    assert "compiled for" not in log
    assert work_done(log) == (2, 2 * 6 * 6)


@pytest.mark.parametrize("embed", [True, False])
def test_a_context_model_runs_from_another_folder_without_compiling(embed, tmp_path, capfd):
    path = write_context(STATIC, tmp_path / "made", embed)
    moved = path.parent.rename(tmp_path / "moved") / path.name
    graph = onnx.load(moved).graph
    assert sorted(node.op_type for node in graph.node) == ["Binarizer", "EPContext", "EPContext"]
    assert not graph.initializer
    assert len(list(moved.parent.glob("*.npu"))) == (0 if embed else 2)
    assert_runs_without_compiling(moved, capfd)


@pytest.mark.parametrize("embed", [True, False])
def test_the_model_compiler_writes_one(embed, tmp_path, capfd):
    provider()
    options = options_of()
    options.add_provider_for_devices([d for d in ort.get_ep_devices() if d.ep_name == NAME], {})
    content = STATIC.SerializeToString()
    compiler = ort.ModelCompiler(options, content, embed_compiled_data_into_model=embed)
    compiler.compile_to_file(str(tmp_path / "out.onnx"))
    assert len(list(tmp_path.glob("*.npu"))) == (0 if embed else 2)
    assert_runs_without_compiling(tmp_path / "out.onnx", capfd)


def test_free_dimensions_must_be_fixed_first(tmp_path, capfd):
    with pytest.raises(Exception, match=r"input_shape.*add_free_dimension_override_by_name"):
        write_context(FREE, tmp_path, True)
    options = options_of(OPTIMISED)
    options.add_free_dimension_override_by_name("N", 2)
    assert_runs_without_compiling(write_context(FREE, tmp_path, True, options), capfd)


def test_a_damaged_or_missing_program_is_refused(tmp_path):
    path = write_context(STATIC, tmp_path, False)
    program = next(tmp_path.glob("*.npu"))
    program.write_bytes(program.read_bytes()[:-64] + bytes(range(64)))
    with pytest.raises(Exception, match=f"EPContext node.*{program.name}.*damaged"):
        npu_session(path, fallback=True)
    program.unlink()
    with pytest.raises(Exception, match=f"{program.name} is missing"):
        npu_session(path, fallback=True)


def test_another_models_program_is_refused(tmp_path):
    def single(size):
        return model_of(f"(float[{size}] x) => (float[{size}] y) {{ y = Neg(x) }}")

    path = write_context(single(4), tmp_path / "a", False)
    write_context(single(9), tmp_path / "b", False)
    next((tmp_path / "b").glob("*.npu")).replace(next(path.parent.glob("*.npu")))
    with pytest.raises(Exception, match="differs in type or shape"):
        npu_session(path).run(None, {"x": np.zeros(4, np.float32)})


def test_a_program_outside_the_models_folder_is_not_read(tmp_path):
    path = write_context(STATIC, tmp_path / "model", False)
    model = onnx.load(path)
    for attribute in (a for node in model.graph.node for a in node.attribute):
        if attribute.name == "ep_cache_context":
            (path.parent / attribute.s.decode()).rename(tmp_path / attribute.s.decode())
            attribute.s = b"../" + attribute.s
    onnx.save(model, path)
    with pytest.raises(Exception, match="outside the model's folder"):
        npu_session(path, fallback=True)


def test_npu_run_says_where_a_context_model_belongs(tmp_path):
    result = npu("run", write_context(STATIC, tmp_path, True))
    assert result.returncode == 1 and "already compiled for ONNX Runtime" in result.stderr

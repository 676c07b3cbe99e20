# SPDX-License-Identifier: MIT
"""torch.compile's options, its modes and its default backend."""

import pytest
import torch
from differential import assert_alike
from torch import nn


@pytest.fixture(autouse=True)
def fresh_inference():
    torch.compiler.reset()
    with torch.no_grad():
        yield


def network():
    return nn.Sequential(nn.Linear(128, 256), nn.GELU(), nn.Linear(256, 64)).eval()


def measured(compiled, x):
    """The result, and the device's jobs and the bytes that they read."""
    x, before = x.to("npu"), torch.npu.counters()
    result, after = compiled(x).cpu(), torch.npu.counters()
    return result, after.jobs - before.jobs, after.bytes_read - before.bytes_read


def error(got, want):
    return ((got - want).abs().max() / want.abs().max()).item()


@pytest.mark.parametrize(
    ("options", "share", "most"),
    [({"fc_weights": 8}, 0.4, 2e-2), ({"fp16_compute": True}, 0.6, 4e-3)],
)
def test_each_set_of_options_has_its_own_program(options, share, most):
    model, x = network(), torch.randn(2, 128)
    expected = model(x)
    plain = torch.compile(model.to("npu"), backend="npu")
    lossy = torch.compile(model, backend="npu", options=options)
    for _ in range(2):
        programs = torch.npu.programs_compiled()
        exact, _, all_bytes = measured(plain, x)
        near, jobs, fewer_bytes = measured(lossy, x)
        assert error(exact, expected) < 1e-5 < error(near, expected) < most
        assert jobs == 1 and fewer_bytes < share * all_bytes
    assert torch.npu.programs_compiled() == programs


def test_weights_that_an_option_compiles_in_can_still_change():
    model, x = nn.Linear(64, 64, bias=False).to("npu"), torch.randn(1, 64, device="npu")
    compiled = torch.compile(model, backend="npu", options={"fc_weights": 8})
    first = compiled(x)
    model.weight.neg_()
    assert error(compiled(x), -first) < 2e-2


def test_an_input_is_not_taken_for_weights():
    x, y = torch.randn(2, 64, 64)
    compiled = torch.compile(lambda x, y: x @ y, backend="npu", options={"fc_weights": 4})
    assert_alike(compiled(x.to("npu"), y.to("npu")), x @ y)


def test_the_passes_can_be_dumped(tmp_path):
    compiled = torch.compile(lambda x: x.tanh(), backend="npu", options={"dump_passes": tmp_path})
    compiled(torch.ones(3, device="npu"))
    assert any("tanh" in path.read_text() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"options": {"triton.cudagraphs": True}}, "cannot take the option triton.cudagraphs"),
        ({"options": {"fc_weights": 5}}, "fc_weights=5: bad weight format"),
        ({"options": {"fp16_outputs": True}}, "fp16_outputs would change the model's interface"),
        ({"mode": "fastest"}, "there is no mode 'fastest'"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(RuntimeError, match=message):
        torch.compile(lambda x: x + 1, backend="npu", **arguments)(torch.ones(1, device="npu"))


@pytest.mark.parametrize(
    "arguments", [{}, {"mode": "reduce-overhead"}, {"backend": "npu", "mode": "max-autotune"}]
)
def test_code_for_inductor_gets_one_job(arguments):
    model, inputs = network(), [torch.randn(rows, 128) for rows in (2, 3, 5)]
    expected = [model(x) for x in inputs]
    compiled = torch.compile(model.to("npu"), **arguments)
    for x, want in zip(inputs, expected, strict=True):
        got, jobs, _ = measured(compiled, x)
        assert_alike(got, want)
        assert jobs == 1


def test_a_graph_on_the_cpu_is_still_inductors(monkeypatch):
    graphs = []

    def compile_fx(module, *_, **__):
        graphs.append(module)
        return module

    monkeypatch.setattr("torch._inductor.compile_fx.compile_fx", compile_fx)
    assert torch.compile(lambda x: x + 1)(torch.ones(1)).item() == 2
    assert len(graphs) == 1

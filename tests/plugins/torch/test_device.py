# SPDX-License-Identifier: MIT
"""Tensors, memory, fallbacks and failures."""

import copy
import gc
import io
import pickle
import resource
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn
from torch.testing import assert_close


def network():
    layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(144, 5)
    return nn.Sequential(*layers).eval()


def test_the_device_is_there():
    assert torch.npu.is_available()
    assert torch.npu.device_count() == 1
    assert torch.npu.get_device_name() == "sim"
    assert torch.ones(2).npu().is_npu
    with pytest.raises(RuntimeError, match="no device npu:1"):
        torch.ones(2, device="npu:1")


def test_views_share_memory():
    def change(x):
        x[1, ::2] = 7
        x.t()[3].mul_(-2.5)
        x.view(-1)[5:9].zero_()
        x[3, :2].expand(3, 2).fill_(4)
        x.diagonal().add_(x[0, :4].clone())
        x.unfold(1, 2, 3)[2].neg_()
        x[x > 20] = 1.5
        x[[0, -1]] = x[1:3].clone()
        return x

    x = torch.arange(24.0).view(4, 6)
    assert_close(change(x.to("npu")).cpu(), change(x), rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex64, torch.uint16, torch.bfloat16])
def test_any_type_can_be_stored(dtype):
    x = (torch.rand(3, 4) * 99).to(dtype).t()
    assert torch.equal(x.to("npu", non_blocking=True).to("cpu", non_blocking=True), x)


def test_resizing_keeps_the_elements():
    x = torch.arange(4, device="npu") + 1
    assert x.resize_(2, 1000)[0, :4].tolist() == [1, 2, 3, 4]
    x.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="past the end of its storage"):
        x + 1
    assert x.set_().numel() == 0


def test_a_model_is_saved_loaded_and_copied():
    model, x = network(), torch.randn(2, 3, 8, 8)
    expected = model(x)
    file = io.BytesIO()
    torch.save(model.to("npu").state_dict(), file)
    state = torch.load(io.BytesIO(file.getvalue()))
    assert state["0.weight"].is_npu
    loaded = network().to("npu")
    loaded.load_state_dict(state)
    for twin in (loaded, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert_close(twin(x.to("npu")).cpu(), expected)


def test_printing_is_no_fallback():
    assert repr(torch.tensor([1.5, 2], device="npu")) == "tensor([1.5000, 2.0000], device='npu:0')"


def test_scalars_and_positions_share_a_program():
    x = torch.arange(20.0, device="npu")

    def step(n):
        return (x[n : n + 2] * (n + 0.25)).add(torch.arange(n, n + 2, device="npu"), alpha=n)

    step(4)
    before = torch.npu.programs_compiled()
    results = {n: step(n) for n in range(5, 15)}
    assert torch.npu.programs_compiled() == before
    for n, result in results.items():
        assert result.tolist() == [i * (2 * n + 0.25) for i in (n, n + 1)]


def test_programs_for_ever_new_shapes_do_not_pile_up():
    x, used = torch.ones(5000, device="npu"), []
    for n in range(1, 4097):
        x[:n].neg_()
        if n % 2048 == 0:
            torch.npu.empty_cache()
            used.append(torch.npu.counters().memory_used)
    assert x[:2].tolist() == [1, -1]
    assert used[1] < 1.5 * used[0]


def test_nan_wins_as_on_the_cpu():
    x = torch.tensor([[1, torch.nan, 3], [torch.nan, 0, -torch.inf], [2, 2, torch.inf]])
    for f in (torch.relu, torch.max, lambda t: t.min(1), lambda t: t.maximum(t.t()), torch.argmax):
        assert_close(f(x.to("npu")), f(x), equal_nan=True, check_device=False)


def test_wrong_arguments_raise_what_the_cpu_raises():
    x = torch.ones(2, 3, device="npu")
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        x @ x
    with pytest.raises(IndexError, match="Dimension out of range"):
        x.sum(5)
    with pytest.raises(RuntimeError, match="can't be cast"):
        x.long().mul_(0.5)
    with pytest.raises(RuntimeError, match="single memory location"):
        x[0, 1:].add_(x[0, :-1])
    with pytest.raises(RuntimeError, match="single memory location"):
        x[:1].expand(2, 3).add_(1)
    with pytest.raises(RuntimeError, match="same device"):
        x + torch.ones(2, 3)
    assert torch.npu.fallbacks() == {}


def test_a_fallback_warns_once_and_is_counted():
    x = torch.tensor([3.0, 1, 2])
    with torch.npu.strict(False), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(3):
            assert_close(torch.median(x.to("npu")).cpu(), x.median())
        assert (x.double().to("npu") + 1).tolist() == [4, 2, 3]
    assert [str(each.message) for each in caught] == [
        "aten::median runs on the CPU, not the NPU: it has no mapping",
        "aten::add.Tensor runs on the CPU, not the NPU: the device has no type torch.float64",
    ]
    assert torch.npu.fallbacks() == {"aten::median": 3, "aten::add.Tensor": 1}
    with pytest.raises(torch.npu.FallbackError, match="aten::median"):
        torch.median(x.to("npu"))


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (nn.Conv3d(2, 2, 2), (1, 2, 3, 3, 3)),
        (nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), (2, 5, 8)),
        (nn.GRU(8, 4), (3, 2, 8)),
        (nn.LSTM(8, 4), (3, 2, 8)),
    ],
)
def test_other_layers_give_the_cpus_results(layer, shape):
    x = torch.randn(shape)
    with torch.no_grad():
        expected = layer.eval()(x)
        assert_close(layer.to("npu")(x.to("npu")), expected, check_device=False)


def test_memory_figures_follow_the_tensors():
    gc.collect()
    before = torch.npu.memory_allocated()
    torch.npu.reset_peak_memory_stats()
    x = torch.empty(10 << 20, dtype=torch.uint8, device="npu")
    assert torch.npu.memory_allocated() == before + (10 << 20)
    reserved = torch.npu.memory_reserved()
    del x
    torch.npu.synchronize()
    torch.npu.empty_cache()
    assert torch.npu.memory_allocated() == before
    assert torch.npu.max_memory_allocated() == before + (10 << 20)
    assert torch.npu.memory_reserved() <= reserved - (10 << 20)


def test_too_large_a_tensor_is_out_of_memory():
    with pytest.raises(torch.OutOfMemoryError, match="NPU out of memory"):
        torch.empty(1 << 40, device="npu")
    assert torch.ones(3, device="npu").sum().item() == 3


def test_a_model_runs_again_after_a_bad_index():
    model = nn.Sequential(nn.Embedding(10, 4), nn.Linear(4, 2))
    expected = model(torch.tensor([9]))
    model.to("npu")
    with pytest.raises(RuntimeError, match=r"the job failed.*aten::embedding.*index"):
        model(torch.tensor([10], device="npu")).cpu()
    assert_close(model(torch.tensor([9], device="npu")).cpu(), expected)


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
def test_memory_stays_flat_over_a_thousand_passes(compiled):
    model, x = network().to("npu"), torch.randn(16, 3, 8, 8)
    model = torch.compile(model, backend="npu") if compiled else model

    def passes(count):
        for _ in range(count):
            model(x.to("npu")).cpu()
        with open("/proc/self/statm") as file:
            resident = int(file.read().split()[1]) * resource.getpagesize()
        return torch.npu.memory_allocated(), torch.npu.memory_reserved(), resident

    gc.collect()
    *device, resident = passes(50)
    *device_later, resident_later = passes(1000)
    assert device_later == device
    assert resident_later - resident < 1 << 20


def test_threads_share_the_device():
    def work(n):
        x = torch.full((n + 1,), float(n), device="npu")
        for _ in range(200):
            x = x + 1
        return x.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [[n + 200] * (n + 1) for n in range(8)]


def test_the_cpus_own_work_is_undisturbed():
    weight = torch.ones(3, requires_grad=True)
    loader = torch.utils.data.DataLoader(torch.ones(4, 3), batch_size=2, pin_memory=True)
    for batch in loader:
        (batch * weight).sum().backward()
    assert weight.grad.tolist() == [4, 4, 4]

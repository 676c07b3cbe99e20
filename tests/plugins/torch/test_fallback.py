# SPDX-License-Identifier: MIT
"""Whatever works on the CPU works on the device, if only by a counted fallback."""

import copy

import pytest
import torch
import torch.nn.functional as F
from differential import assert_alike, assert_as_on_the_cpu, copied_to
from torch import nn
from torch.utils._pytree import tree_leaves

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def falling_back(strict_and_seeded):
    with torch.npu.strict(False):
        yield


def assert_the_module_does_as_on_the_cpu(module, use, *inputs):
    """In what `use` gives, and in the state that it leaves."""
    outcomes = []
    for device in ("npu", "cpu"):
        twin = copy.deepcopy(module).to(device)
        torch.manual_seed(1)
        outcomes.append(tree_leaves((use(twin, *copied_to(device, inputs)), twin.state_dict())))
    for got, want in zip(*outcomes, strict=True):
        assert not torch.is_tensor(got) or got.is_npu
        assert_alike(got, want, floor=0.1)


LAYERS = {
    "batch_norm": (nn.BatchNorm2d(4), (2, 4, 6, 6)),
    "instance_norm": (nn.InstanceNorm1d(4, affine=True, track_running_stats=True), (2, 4, 6)),
    "layer_norm": (nn.LayerNorm(6), (2, 6)),
    "rms_norm": (nn.RMSNorm(6), (2, 6)),
    "group_norm": (nn.GroupNorm(2, 4), (2, 4, 6)),
    "pool": (nn.Sequential(nn.Conv2d(4, 2, 3), nn.MaxPool2d(3, 2, 1), nn.Dropout()), (2, 4, 8, 8)),
    "transposed": (nn.ConvTranspose1d(4, 2, 3, 2), (2, 4, 6)),
    "lstm": (nn.LSTM(6, 3), (2, 4, 6)),
    "gru": (nn.GRU(6, 3, bidirectional=True), (2, 4, 6)),
    "attention": (nn.TransformerEncoderLayer(8, 2, 16, dropout=0), (3, 2, 8)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_two_steps_of_training(name):
    def train(layer, x):
        optimizer = torch.optim.SGD(layer.parameters(), lr=0.1, momentum=0.9)
        for _ in range(2):
            optimizer.zero_grad()
            y = tree_leaves(layer(x))[0]
            (y * torch.rand(y.shape).to(y)).mean().backward()
            optimizer.step()
        return x.grad

    layer, shape = LAYERS[name]
    assert_the_module_does_as_on_the_cpu(layer, train, torch.randn(shape, requires_grad=True))


def test_second_and_forward_derivatives():
    def f(x):
        return F.scaled_dot_product_attention(x, F.layer_norm(x, (4,)), F.rms_norm(x, (4,))).sum()

    assert_as_on_the_cpu(torch.func.hessian(f), torch.randn(3, 4))


def test_moving_a_model_keeps_its_parameters():
    model = nn.Sequential(nn.Embedding(3, 2), nn.Linear(2, 3), nn.LazyLinear(1))
    weight = model[1].weight = model[0].weight
    for device in ("npu", "cpu"):
        model.to(device)(torch.tensor([1], device=device)).sum().backward()
        assert model[0].weight is model[1].weight is weight
        assert weight.device.type == weight.grad.device.type == device


def test_an_observer_keeps_its_range():
    observer = torch.ao.quantization.FusedMovingAvgObsFakeQuantize()
    assert_the_module_does_as_on_the_cpu(observer, nn.Module.__call__, torch.randn(9))


def test_a_fallback_writes_through_views_and_resizes_its_result():
    def use(x, out):
        x.T[1:3].lgamma_()
        return torch.kthvalue(x, 2, 0, out=(out, out.new_empty(0, dtype=torch.int64)))

    assert_as_on_the_cpu(use, torch.rand(5, 4), torch.empty(0))


def test_a_custom_operator_may_write_what_it_does_not_declare():
    with torch.library._scoped_library("ours", "DEF") as library:
        library.define("count(Tensor calls) -> Tensor")
        library.impl("count", lambda calls: calls.add_(1) * 2, "CPU")
        assert_as_on_the_cpu(torch.ops.ours.count, torch.zeros(2))


def test_conjugate_and_negative_views():
    def use(z):
        copies = (
            z.conj().clone(),
            z.conj().imag.to("cpu", copy=True),
            z.conj()[0, 0].item(),
            z.mH @ z,
        )
        z.conj().imag.add_(1)
        z.conj()[0].copy_(z[1])
        return copies, z.conj().imag * 2, z.conj().tolist(), torch.fft.ifft(z.conj())

    assert_as_on_the_cpu(use, torch.randn(3, 3, dtype=torch.complex64))


def test_integers_that_only_the_cpus_kernels_lack():
    assert F.max_pool1d(torch.tensor([[1, 5, 3, 2]], device="npu"), 2).tolist() == [[5, 3]]
    assert_alike(torch.tensor([0, 2, 2], device="npu").histc(3, 0, 2), torch.tensor([1, 0, 2]))


def test_a_traced_model():
    x = torch.randn(1, 2, 5, 5)
    model = torch.jit.trace(nn.Conv2d(2, 2, 3), x)
    with torch.no_grad(), torch.npu.strict():
        expected = model(x)
        assert_alike(model.to("npu")(x.to("npu")), expected)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr], ids=str)
def test_sparse_tensors(layout):
    def use(dense, sparse):
        sparse.values().mul_(2)
        return sparse @ dense, dense.to_sparse(layout=layout), sparse.mul_(3), sparse.cpu()

    x = torch.randn(4, 4).relu()
    assert_as_on_the_cpu(use, x, x.to_sparse(layout=layout))


def test_a_kernel_sees_that_a_gradient_will_be_needed():
    def gradient(sparse, dense):
        return torch.autograd.grad(torch.sparse.mm(sparse, dense, "amax").sum(), dense)

    x = torch.rand(4, 4)
    assert_as_on_the_cpu(gradient, x.to_sparse_csr(), x.requires_grad_())


def test_sparse_gradients():
    def train(table, ids):
        table(ids).sum().backward()
        torch.optim.SGD(table.parameters(), lr=0.1).step()

    table = nn.Embedding(5, 2, sparse=True)
    assert_the_module_does_as_on_the_cpu(table, train, torch.tensor([1, 3, 1]))


@pytest.mark.parametrize("layout", [torch.strided, torch.jagged], ids=str)
def test_nested_tensors(layout):
    def use(*parts):
        nested = torch.nested.nested_tensor(list(parts), layout=layout)
        return (nested * 2).unbind(), nested.cpu().to(parts[0].device).to_padded_tensor(0.0)

    assert_as_on_the_cpu(use, torch.randn(2, 3), torch.randn(4, 3))


def test_quantized_tensors():
    def use(x):
        steps = torch.quantize_per_tensor(x, 0.1, 3, torch.quint8)
        return steps.dequantize(), steps.T[1].int_repr(), steps.cpu().to(x.device).int_repr()

    assert_as_on_the_cpu(use, torch.randn(3, 4))


def test_a_generator_draws_what_the_cpus_does():
    def draw(device):
        generator = torch.Generator(device).manual_seed(5)
        state, options = generator.get_state(), {"generator": generator, "device": device}
        first = torch.randn(4, **options), torch.randperm(9, **options)
        generator.set_state(state)
        again = torch.multinomial(torch.ones(9, device=device), 3, generator=generator)
        return first, again, generator.initial_seed(), generator.clone_state().get_state()

    assert_as_on_the_cpu(draw, "cpu", exact=True)
    assert torch.Generator("npu").device.type == "npu"


@pytest.mark.parametrize("seed", ["manual_seed", "manual_seed_all"])
def test_seeding_repeats_the_draws(seed):
    def draw(n):
        getattr(torch.npu, seed)(n)
        return torch.rand(3, device="npu").tolist()

    assert draw(1) == draw(1) != draw(2)
    assert torch.npu.initial_seed() == 2

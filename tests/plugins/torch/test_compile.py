# SPDX-License-Identifier: MIT
"""torch.compile(backend="npu")."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def fresh_dynamo():
    torch.compiler.reset()


def run(compiled, *inputs):
    """The result, and how many jobs and new programs it took."""
    inputs = [x.to("npu") if isinstance(x, torch.Tensor) else x for x in inputs]
    jobs, programs = torch.npu.counters().jobs, torch.npu.programs_compiled()
    result = compiled(*inputs)
    return result, torch.npu.counters().jobs - jobs, torch.npu.programs_compiled() - programs


def check(actual, expected):
    assert_close(actual, expected, rtol=1e-4, atol=1e-4, check_device=False)


def spoil_free_memory():
    """Padding is whatever was there before, so make that NaN."""
    blocks = [torch.empty(64 * n, device="npu") for n in range(1, 17) for _ in range(8)]
    for block in blocks:
        block.copy_(torch.full(block.shape, torch.nan))


def attend(x):
    heads = x.view(2, -1, 2, 3).transpose(1, 2)
    bias = (x @ x.transpose(1, 2))[:, None]
    return (
        F.scaled_dot_product_attention(heads, heads, heads, is_causal=True),
        F.scaled_dot_product_attention(heads, heads, heads, attn_mask=bias),
        F.scaled_dot_product_attention(heads, heads, heads, attn_mask=bias > 0),
    )


def look_up(x):
    places = torch.arange(x.shape[1], device=x.device)
    return x[:, -1 - places], F.embedding(places // 2, x[0]), x.tril().cumsum(1)


# Each takes [2, length, 6].
GROWING = {
    "reductions": lambda x: (x.sum(1), x.mean((1, 2)), x.amax(1), x.argmin(1), (x < 9).all()),
    "softmax": lambda x: (x.softmax(1), F.layer_norm(x, [6]) / x.shape[1]),
    "products": lambda x: (x.transpose(1, 2) @ x, F.linear(x, x[0, :2]), x.flatten(0, 1) + 1),
    "slices": lambda x: (
        x[:, -1] + 1,
        x[:, -2:] + 1,
        x[:, 1::2] + 1,
        torch.cat([x, x[:, :1], x], 1),
    ),
    "attention": attend,
    "indices": look_up,
}


@pytest.mark.parametrize("name", GROWING)
def test_a_growing_length_compiles_once_for_each_bucket(name):
    compiled, lengths = torch.compile(GROWING[name], backend="npu", fullgraph=True), []
    for length in range(7, 19):
        x = torch.randn(2, length, 6)
        spoil_free_memory()
        moved = x.to("npu")
        torch._dynamo.mark_dynamic(moved, 1)
        result, jobs, programs = run(compiled, moved)
        check(result, GROWING[name](x))
        assert jobs == 1
        lengths += [length] * programs
    assert lengths == [7, 9, 17]


def test_a_size_that_cannot_be_padded_is_compiled_exactly():
    def f(x):
        return F.avg_pool2d(x, 2).flip(2)

    compiled = torch.compile(f, backend="npu", dynamic=True)
    for size, new in [(6, 1), (7, 1), (6, 0)]:
        x = torch.randn(1, 3, size, size)
        result, jobs, programs = run(compiled, x)
        check(result, f(x))
        assert (jobs, programs) == (1, new)


def test_changed_weights_are_noticed():
    def network():
        return nn.Sequential(nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3)).eval()

    reference, model, x = network(), network().to("npu"), torch.randn(1, 2, 5, 5)
    compiled, compilations = torch.compile(model, backend="npu"), 0
    model.load_state_dict(reference.state_dict())
    for _ in range(8):
        result, _, programs = run(compiled, x)
        check(result, reference(x))
        compilations += programs
        for each in (reference, model):
            # Through `data`, which PyTorch's own version counter does not see.
            each[0].weight.data.mul_(-1.25)
    assert compilations == 4


def test_inputs_are_updated_in_place_by_the_same_job():
    def f(cache, place, row):
        cache.index_copy_(0, place, row)
        return cache.sum(0)

    cache, compiled = torch.zeros(4, 3, device="npu"), torch.compile(f, backend="npu")
    for n in range(3):
        total, jobs, _ = run(compiled, cache, torch.tensor([n]), torch.full((1, 3), n + 1.0))
        assert jobs == 1
    assert cache[:, 0].tolist() == [1, 2, 3, 0]
    assert total.tolist() == [6, 6, 6]


def test_results_that_are_views_share_memory():
    def f(x):
        y = x.t() * 2
        return x[1:], y, y[1].expand(2, -1)

    x = torch.ones(3, 4, device="npu")
    of_input, y, of_y = torch.compile(f, backend="npu")(x)
    x.add_(1), y.add_(1)
    assert (of_input.sum().item(), of_y.tolist()) == (16, [[3] * 3] * 2)
    assert y.stride() == (1, 4)


@pytest.mark.parametrize("device", ["npu", "cpu"])
def test_an_operator_without_a_mapping_splits_the_graph(device):
    def f(x):
        return (x * 2).exp().lgamma().sin() + 1

    x, compiled = torch.randn(5), torch.compile(f, backend="npu")
    with pytest.raises(torch.npu.FallbackError, match="aten::lgamma"):
        compiled(x.to(device))
    jobs = torch.npu.counters().jobs
    with torch.npu.strict(False), pytest.warns(torch.npu.FallbackWarning, match="aten::lgamma"):
        result = compiled(x.to(device))
    check(result, f(x))
    assert result.device.type == device
    assert torch.npu.counters().jobs - jobs >= 2


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
def test_a_size_may_depend_on_data():
    def f(x):
        return x[x > 0].sum() * 2

    x = torch.randn(9)
    with torch.npu.strict(False):
        check(run(torch.compile(f, backend="npu", fullgraph=True), x)[0], f(x))


class Trained(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4)
        self.instance = nn.InstanceNorm2d(4, track_running_stats=True)
        self.layer_norm, self.last = nn.LayerNorm(4), nn.Linear(4, 3)

    def forward(self, x):
        y = self.conv(x)
        y = F.max_pool2d(self.norm(y).relu() + self.instance(y) + y, 2).flatten(2).mT
        y = self.layer_norm(y)[:, None]
        return self.last(F.scaled_dot_product_attention(y, y, y).mean((1, 2)))


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
@pytest.mark.parametrize("device", ["npu", "cpu"])
def test_training_gives_the_cpus_gradients_weights_and_statistics(device):
    reference = Trained()
    model = copy.deepcopy(reference).to(device)
    compiled = torch.compile(model, backend="npu", fullgraph=True)

    def step(function, net, x, classes):
        x = x.clone().requires_grad_()
        net.zero_grad()
        F.cross_entropy(function(x), classes).backward()
        torch.optim.SGD(net.parameters(), 0.1).step()
        return x.grad, [each.grad for each in net.parameters()], net.state_dict()

    jobs = torch.npu.counters().jobs
    for batch in (3, 5, 6):
        x, classes = torch.randn(batch, 2, 8, 8), torch.randint(3, [batch])
        with torch.npu.strict(False):
            result = step(compiled, model, x.to(device), classes.to(device))
        check(result, step(reference, reference, x, classes))
    assert torch.npu.counters().jobs > jobs


def test_gradients_pass_through_a_compiled_part():
    def f(x, weight):
        return (x @ weight).tanh().sum(0)

    compiled = torch.compile(f, backend="npu", dynamic=True)
    for rows in (5, 7):
        inputs = torch.randn(rows, 3, requires_grad=True), torch.randn(3, 4, requires_grad=True)
        moved = [x.detach().to("npu").requires_grad_() for x in inputs]
        scale = torch.randn(4)
        result, jobs = compiled(*moved), torch.npu.counters().jobs
        gradients = torch.autograd.grad(result, moved, scale.to("npu"))
        assert torch.npu.counters().jobs == jobs + 1
        check(gradients, torch.autograd.grad(f(*inputs), inputs, scale))


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
def test_compiled_in_weights_follow_every_kind_of_write():
    def train(net, x):
        net.train()(x)
        net.eval()

    def replace(net, x):
        net[0].weight.data = net[0].weight.data * 2

    def through_a_fallback(net, x):
        net[0].bias.data.atan_()

    def from_the_cpu(net, x):
        net[1].running_mean[1:].copy_(torch.ones(2))

    reference = nn.Sequential(nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3)).eval()
    model, x = copy.deepcopy(reference).to("npu"), torch.randn(2, 2, 5, 5)
    for write in (train, replace, through_a_fallback, from_the_cpu):
        torch.compiler.reset()
        compiled = torch.compile(model, backend="npu")
        with torch.no_grad():
            assert run(compiled, x)[1] == 1
            with torch.npu.strict(False):
                write(reference, x), write(model, x.to("npu"))
            check(run(compiled, x)[0], reference(x))


@pytest.mark.parametrize(("device", "dynamic"), [("npu", False), ("npu", True), ("cpu", False)])
def test_every_write_to_an_input_is_kept(device, dynamic):
    def f(a, b, c, weight):
        old = a.clone()
        a.copy_(b), b.copy_(old), c.mul_(2), weight.data.add_(1)
        return old + weight

    compiled = torch.compile(f, backend="npu", dynamic=dynamic)
    expected = torch.randn(4, 5, 3)
    actual = expected.clone().to(device)
    for _ in range(2):
        results = [
            function(x[0].detach(), x[1].detach(), x[2, :, ::2].detach(), nn.Parameter(x[3]))
            for function, x in [(compiled, actual), (f, expected)]
        ]
        check(*results)
        check(actual, expected)


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
def test_a_view_with_its_sign_bit_set():
    def f(x, y):
        return x._neg_view() + 1, y + 1

    x = torch.randn(3)
    moved = x.to("npu")
    with torch.npu.strict(False):
        check(torch.compile(f, backend="npu")(moved, moved.clone()._neg_view()), f(x, -x))


@pytest.mark.parametrize("f", [torch.bernoulli, lambda p: torch.empty_like(p).bernoulli_(p)])
def test_bernoulli_takes_only_probabilities(f):
    compiled = torch.compile(f, backend="npu")
    assert compiled(torch.tensor([0.0, 1.0], device="npu")).tolist() == [0, 1]
    with pytest.raises(RuntimeError, match="not between 0 and 1"):
        compiled(torch.tensor([-1.0, 2.0], device="npu"))

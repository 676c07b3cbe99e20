# SPDX-License-Identifier: MIT
"""A seed gives the CPU's random numbers, with no fallback."""

import math

import pytest
import torch
import torch.nn.functional as F
from differential import assert_alike, assert_as_on_the_cpu
from torch import distributions, nn

# Each takes probabilities, as a matrix that is not contiguous.
FILLS = {
    "rand": lambda p: torch.rand(p.shape, device=p.device),
    "randn": lambda p: torch.randn(p.shape, device=p.device, dtype=torch.bfloat16),
    "randint": lambda p: torch.randint(-5, 1 << 40, p.shape, device=p.device),
    "randperm": lambda p: torch.randperm(p.shape[0], device=p.device),
    "normal": lambda p: torch.normal(2.0, 3.0, p.shape, device=p.device),
    "rand_like": torch.rand_like,
    "randn_like": torch.randn_like,
    "randint_like": lambda p: torch.randint_like(p, 3, 9),
    "uniform_": lambda p: torch.empty_like(p).uniform_(-2, 5),
    "normal_": lambda p: torch.empty_like(p).normal_(1, 2),
    "random_": lambda p: torch.empty_like(p).random_(7),
    "bernoulli_": lambda p: torch.empty_like(p).bernoulli_(0.3),
    "exponential_": lambda p: torch.empty_like(p).exponential_(2),
    "cauchy_": lambda p: torch.empty_like(p).cauchy_(),
    "geometric_": lambda p: torch.empty_like(p).geometric_(0.2),
    "log_normal_": lambda p: torch.empty_like(p).log_normal_(),
}
READS = {
    "bernoulli": torch.bernoulli,
    "bernoulli_of_a_row": lambda p: torch.empty_like(p, dtype=torch.int32).bernoulli_(p[0]),
    "dropout": lambda p: F.dropout(p, 0.3),
    "dropout_of_all": lambda p: F.dropout(p, 1.0),
    "dropout_of_channels": lambda p: F.dropout1d(p, 0.3),
    "alpha_dropout": lambda p: F.alpha_dropout(p, 0.3, training=True),
    "normal_about": lambda p: torch.normal(p, 0.5),
    "normal_within": lambda p: torch.normal(2.0, p),
    "normal_of_both": lambda p: torch.normal(p[:, :1], p[0]),
    "multinomial": lambda p: torch.multinomial(p, 1),
    "multinomial_of_a_vector": lambda p: torch.multinomial(p[1], 5),
    "multinomial_with_replacement": lambda p: torch.multinomial(p * (p > 0.5), 50, True),
    "gumbel_softmax": lambda p: F.gumbel_softmax(p, dim=1),
}
CALLS = FILLS | READS


def probabilities(dtype=torch.float32):
    return torch.rand(37, 6).to(dtype).T


def and_the_next_draw(function):
    return lambda *args: (function(*args), torch.rand(2))


def jobs():
    return torch.npu.counters().jobs


@pytest.mark.parametrize("name", CALLS)
def test_eager(name):
    before = jobs()
    assert_as_on_the_cpu(and_the_next_draw(CALLS[name]), probabilities(), exact=name in FILLS)
    assert (jobs() > before) == (name in READS)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize(
    "name",
    ["bernoulli", "dropout", "normal_of_both", "multinomial", "multinomial_with_replacement"],
)
def test_narrow_types(name, dtype):
    assert_as_on_the_cpu(and_the_next_draw(CALLS[name]), probabilities(dtype))


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
def test_compiled(dynamic):
    def each(p):
        # Dynamo leaves random_ to eager mode.
        return {name: function(p) for name, function in CALLS.items() if name != "random_"}

    torch.compiler.reset()
    compiled = torch.compile(each, backend="npu", dynamic=dynamic, fullgraph=True)
    p = probabilities()
    for seed in (1, 2):
        torch.manual_seed(seed)
        expected = each(p)
        torch.manual_seed(seed)
        results = compiled(p.to("npu"))
        for name, want in expected.items():
            assert results[name].is_npu and torch.allclose(results[name].cpu(), want, atol=1e-5), (
                name
            )


def test_a_compiled_graph_that_draws_is_one_job():
    def sample(x):
        hidden = model(x) + torch.randn_like(x)
        return torch.multinomial(hidden.softmax(-1), 1)

    model = nn.Sequential(nn.Linear(8, 8), nn.Dropout(), nn.Linear(8, 8), nn.Dropout())
    x = torch.randn(20, 8)
    with torch.no_grad():
        torch.manual_seed(1)
        expected = sample(x)
        model.to("npu")
        torch.manual_seed(1)
        before = jobs()
        assert_alike(torch.compile(sample, backend="npu")(x.to("npu")), expected)
    assert jobs() == before + 1


def test_lengths_share_a_program_that_drops_out():
    compiled = torch.compile(lambda x: F.dropout(x.tanh()), backend="npu", dynamic=True)
    programs = torch.npu.programs_compiled()
    for length in (9, 11, 14):
        x = torch.randn(2, length, 3)
        assert_as_on_the_cpu(lambda x: compiled(x) if x.is_npu else F.dropout(x.tanh()), x)
    assert torch.npu.programs_compiled() == programs + 1


def test_a_compiled_draw_keeps_its_place_behind_a_fallback():
    def draw(rates):
        return torch.rand_like(rates), torch.poisson(rates), torch.rand_like(rates)

    compiled = torch.compile(draw, backend="npu")
    with torch.npu.strict(False):
        assert_as_on_the_cpu(lambda x: (compiled if x.is_npu else draw)(x), probabilities())
    assert torch.npu.fallbacks() == {"aten::poisson": 1}


def test_many_draws_from_many_categories():
    """The CPU's running sum drifts, which moves a few draws to a category nearby."""
    p = torch.randn(2, 20000).mul(2).softmax(-1)
    p[:, ::3] = 0
    state = torch.get_rng_state()
    drawn = torch.multinomial(p.to("npu"), 30000, True).cpu()
    torch.set_rng_state(state)
    levels, shares = torch.rand(drawn.shape, dtype=torch.float64), p.double() / p.sum(1, True)
    ends, widths = shares.cumsum(1).gather(1, drawn), shares.gather(1, drawn)
    assert widths.min() > 0
    assert (levels < ends + 1e-6).all() and (levels > ends - widths - 1e-6).all()


def test_generators_and_out_arguments():
    def draw(p):
        own = {"generator": torch.Generator(p.device).manual_seed(5)}
        return (
            torch.randn(20, device=p.device, **own),
            torch.bernoulli(p, out=p.new_empty(0), **own),
            torch.normal(p, p, out=p.new_empty(0), **own),
            torch.multinomial(p, 2, out=p.new_empty(0, dtype=torch.int64), **own),
            torch.multinomial(p, 9, True, **own),
            own["generator"].get_state(),
        )

    assert_as_on_the_cpu(and_the_next_draw(draw), probabilities())


def test_a_type_that_the_device_lacks_falls_back_and_uses_its_generator():
    def draw(p):
        generator = torch.Generator(p.device).manual_seed(5)
        return torch.multinomial(p, 3, generator=generator), generator.get_state()

    with torch.npu.strict(False):
        assert_as_on_the_cpu(draw, probabilities(torch.float64))
    assert torch.npu.fallbacks() == {"aten::multinomial": 1}


def test_layers_in_training_mode():
    def run(x):
        layer.to(x.device)
        with torch.inference_mode():
            return layer(x), F.scaled_dot_product_attention(x, x, x, dropout_p=0.5)

    layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.2)
    assert_as_on_the_cpu(run, torch.randn(5, 2, 8))


def test_the_gradient_of_dropout():
    def gradient(x):
        return torch.autograd.grad(F.dropout(x, 0.4).sum(), x)

    assert_as_on_the_cpu(gradient, torch.randn(4, 9, requires_grad=True))


def test_distributions_and_initialisers():
    def draw(p):
        return (
            distributions.Categorical(p).sample((4,)),
            distributions.Normal(p, p + 1).sample((2,)),
            distributions.Bernoulli(p).sample(),
            nn.Linear(3, 4, device=p.device).weight,
        )

    assert_as_on_the_cpu(draw, probabilities())


@pytest.mark.parametrize("bad", [-0.5, math.nan, math.inf, 0])
@pytest.mark.parametrize(
    "name", ["bernoulli", "normal_within", "multinomial", "multinomial_with_replacement"]
)
def test_values_that_the_cpu_rejects(name, bad):
    p = probabilities()
    p[3] = bad
    assert_as_on_the_cpu(CALLS[name], p)


@pytest.mark.parametrize(
    "call",
    [
        lambda p: torch.multinomial(p, 38),
        lambda p: torch.multinomial(p, 0),
        lambda p: torch.multinomial(p[None], 1),
        lambda p: torch.multinomial(p.long(), 1),
        lambda p: torch.multinomial(p[:0], 2),
        lambda p: torch.multinomial(p[:, :0], 1, True),
        lambda p: torch.multinomial(p[:, :1], 3, True),
        lambda p: torch.bernoulli(p[:0]),
        lambda p: torch.bernoulli(p[0, 0]),
        lambda p: p[0].bernoulli_(p),
        lambda p: torch.normal(p, -1.0),
        lambda p: torch.normal(p, p.T),
        lambda p: p.uniform_(2, 1),
    ],
)
def test_odd_and_wrong_arguments(call):
    assert_as_on_the_cpu(call, probabilities())


def test_the_state_can_be_kept_and_forked():
    def draw():
        return torch.rand(3, device="npu").tolist()

    state, states = torch.npu.get_rng_state(), torch.npu.get_rng_state_all()
    assert torch.equal(torch.accelerator.random.get_rng_state(), state)
    with torch.random.fork_rng():
        first = draw()
    assert draw() == first != draw()
    torch.npu.set_rng_state(state)
    assert draw() == first
    torch.npu.set_rng_state_all(states)
    assert draw() == first

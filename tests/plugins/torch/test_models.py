# SPDX-License-Identifier: MIT
"""Models and layers that take more than a Llama's operators run whole on the device."""

import architectures
import llamas
import pytest
import torch
import transformers
from architectures import assert_the_device_does_as_the_cpu
from differential import assert_alike, assert_as_on_the_cpu
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")


def padding(*lengths):
    return torch.arange(6) >= torch.tensor(lengths)[:, None]


MASKS = {
    "none": {},
    "nested": {"src_key_padding_mask": padding(4, 5, 1)},
    "an_empty_sequence": {"src_key_padding_mask": padding(6, 0, 2)},
    "padded_on_the_left": {"src_key_padding_mask": padding(6, 5, 2).flip(1)},
    "causal": {"mask": nn.Transformer.generate_square_subsequent_mask(6)},
    "both": {"mask": torch.ones(6, 6).triu(1).bool(), "src_key_padding_mask": padding(4, 6, 0)},
}


def encoder(**options):
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, **options)
    nests = not options.get("norm_first")
    return nn.TransformerEncoder(layer, 2, enable_nested_tensor=nests).eval()


@pytest.mark.parametrize("options", [{}, {"activation": "gelu", "norm_first": True}], ids=str)
@pytest.mark.parametrize("mask", MASKS)
def test_a_transformer_encoder(mask, options):
    assert_the_device_does_as_the_cpu(encoder(**options), [torch.randn(3, 6, 8)], MASKS[mask])


def test_a_compiled_transformer_encoder_is_one_job():
    torch.compiler.reset()
    x, mask = torch.randn(3, 6, 8), MASKS["padded_on_the_left"]
    jobs = torch.npu.counters().jobs
    assert_the_device_does_as_the_cpu(encoder(), [x], mask, compiled=True)
    assert torch.npu.counters().jobs == jobs + 1


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("options", [{}, {"average_attn_weights": False}, {"need_weights": False}])
def test_self_attention(options, compiled):
    torch.compiler.reset()
    x, options = torch.randn(3, 6, 8), options | {"key_padding_mask": padding(4, 6, 1)}
    layer = nn.MultiheadAttention(8, 2, batch_first=True).eval()
    assert_the_device_does_as_the_cpu(layer, [x, x, x], options, compiled)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("qwen3_moe", {}), ("qwen3_moe", {"experts_implementation": "eager"}), ("mamba", {})],
    ids=str,
)
def test_generation(kind, options):
    config = architectures.configuration(kind, initializer_range=0.5, tie_word_embeddings=False)
    model = transformers.AutoModelForCausalLM.from_config(config, **options).eval()
    llamas.assert_the_device_generates_as_the_cpu_does(model, [[5, 9, 33, 7], [0, 4, 8, 61]])


def assign(x, index, values):
    x[index] = values


def test_indexing_with_masks():
    x, rows, columns = torch.randn(4, 5, 3), torch.rand(4) > 0.5, torch.rand(5, 3) > 0.5
    never = torch.zeros(4, dtype=torch.bool)
    everything, some = slice(None), torch.tensor([2])
    for index in (x > 0, rows, never, (everything, columns), (rows, everything, some)):
        assert_as_on_the_cpu(torch.Tensor.__getitem__, x, index)
        for values in (7, torch.randn(x[index].shape), torch.randn(x[index].shape[-1:])):
            assert_as_on_the_cpu(assign, x, index, values)
    assert_as_on_the_cpu(torch.Tensor.index_put_, x, [rows], torch.tensor(1.0), True)


@pytest.mark.parametrize(
    "use",
    [
        lambda x, i: x[x[:2] > 0],
        lambda x, i: assign(x, x[:2] > 0, 1),
        lambda x, i: assign(x, x > 0, x.new_ones(50)),
        lambda x, i: assign(x, (i * 0, i), x[0, :2]),
        lambda x, i: x.scatter(1, i[None], 1),
        lambda x, i: x.scatter_add(1, -i[None] // 3, x),
        lambda x, i: x.index_add(1, i, x[:, :2]),
        lambda x, i: x.index_fill(1, i, 0),
        lambda x, i: x.masked_scatter(x == x, x[0]),
        lambda x, i: x[0, :2].repeat_interleave(-i),
        lambda x, i: (-i).bincount(),
        lambda x, i: (x / 0).histc(),
        lambda x, i: (i**4, i**-4),
        lambda x, i: i.fmod(i),
        lambda x, i: nn.functional.cross_entropy(x[:2], i),
        lambda x, i: nn.functional.binary_cross_entropy(x + 9, x.sigmoid()),
        lambda x, i: nn.functional.embedding_bag(i + 9, x, i[:1]),
    ],
)
def test_bad_data_gets_the_cpus_error(use):
    args = torch.randn(4, 3), torch.tensor([0, 3])
    with pytest.raises((RuntimeError, IndexError)):
        use(*args)
    assert_as_on_the_cpu(use, *args)


def test_scalars_that_are_compiled_in_get_a_program_each():
    x = torch.randn(7)
    for p in (4, 5, 2.5):
        assert_as_on_the_cpu(lambda x, p: (x.norm(p), x.histc(4, -p, p), x.lerp(-x, p)), x, p)


def test_a_decomposed_operator_is_one_job():
    x, target = torch.randn(5, 4).to("npu"), torch.tensor([0, 3, 1, 1, 2]).to("npu")
    for use in (x.norm, lambda: x.roll(1, 1), lambda: nn.functional.nll_loss(x, target)):
        jobs = torch.npu.counters().jobs
        use()
        assert torch.npu.counters().jobs == jobs + 1


def test_a_reduction_in_another_type():
    for fold in (torch.sum, torch.mean, torch.prod, torch.nansum, torch.linalg.vector_norm):
        assert_as_on_the_cpu(fold, torch.randn(2, 3).half(), kwargs={"dtype": torch.float32})


def test_shift_operators():
    def shift(x, n):
        results = x << n, x >> n, x << 2, x >> 70
        x <<= n
        x >>= 1
        return results

    assert_as_on_the_cpu(shift, torch.tensor([5, -9, 2**62]), torch.tensor([1, 2, 3]))


def test_a_number_as_the_first_operand():
    for function in (torch.bitwise_left_shift, torch.bitwise_xor, torch.xlogy):
        assert_as_on_the_cpu(function, 6, torch.tensor([1, 2, 3]))


def test_tensors_that_depend_on_no_other():
    def make(device):
        return (
            torch.eye(3, 4, device=device),
            torch.linspace(-1, 1, 7, device=device),
            torch.logspace(0, 2, 3, device=device),
            torch.triu_indices(3, 3, 1, device=device),
        )

    assert_as_on_the_cpu(make, "cpu", exact=True)
    assert all(x.is_npu for x in make("npu"))


def test_weight_norm():
    layer = nn.utils.parametrizations.weight_norm(nn.Conv1d(3, 4, 2), dim=2)
    assert_the_device_does_as_the_cpu(layer, [torch.randn(1, 3, 5)], {})


def test_complex_rotary_embeddings():
    def rotate(x, angles):
        turns = torch.polar(torch.ones_like(angles), angles)
        z = torch.view_as_complex(x)
        turned = z * turns[torch.tensor([2, 0, 1])], z * (1j * angles).exp().conj(), z * 2j / 3
        return torch.view_as_real(torch.cat(turned)), z.angle(), z @ z.mH

    assert_as_on_the_cpu(rotate, torch.randn(2, 3, 4, 2), torch.randn(3, 4))


def test_a_spectrogram_and_its_inverse():
    def analyse(x):
        window = torch.hann_window(40, device=x.device)
        spectra = torch.stft(x, 40, 10, window=window, return_complex=True)
        return spectra.abs() ** 2, torch.istft(spectra, 40, 10, window=window)

    assert_as_on_the_cpu(analyse, torch.randn(2, 150))


ALONG_A_SEQUENCE = {
    "loss": lambda x, i: nn.functional.cross_entropy(x, i[:, 0]),
    "norm": lambda x, i: (
        nn.functional.normalize(nn.functional.glu(x)) + torch.var_mean(x, 1)[0][:, None]
    ),
    "scatter": lambda x, i: (x * i[:, :1]).scatter_add(1, i, x).scatter(1, i[:, :1], 2.0),
    "scans": lambda x, i: x.cummax(0).values + x.cumprod(0) + x.logsumexp(0),
    "moves": lambda x, i: x.roll(1, 1).repeat(2, 1, 2).sort().values,
    "activations": lambda x, i: nn.functional.softplus(nn.functional.mish(x)).log1p(),
}


@pytest.mark.parametrize("name", ALONG_A_SEQUENCE)
def test_lengths_share_a_compiled_program(name):
    torch.compiler.reset()
    function = ALONG_A_SEQUENCE[name]
    compiled = torch.compile(function, backend="npu")
    programs = torch.npu.programs_compiled()
    for length in (9, 11, 14):
        args = torch.randn(length, 4), torch.randint(4, (length, 2))
        moved = [x.to("npu") for x in args]
        for x in moved:
            torch._dynamo.mark_dynamic(x, 0)
        assert_alike(compiled(*moved), function(*args))
    assert torch.npu.programs_compiled() == programs + 1

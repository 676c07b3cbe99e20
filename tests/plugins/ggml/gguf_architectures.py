# SPDX-License-Identifier: MIT
"""Untrained models of other architectures, two layers deep and just wide enough for every type."""

import numpy as np
from gguf_models import BYTES, SPECIAL, add_vocabulary, gguf, save

WIDTH, HEADS, KEY_HEADS, HEAD, EXPERTS = 256, 4, 2, 64, 8
INNER, STATE, TAPS = 2 * WIDTH, 16, 4
PIECES = [*SPECIAL, *BYTES]

COMMON = {
    "context_length": 512,
    "embedding_length": WIDTH,
    "feed_forward_length": WIDTH,
    "block_count": 2,
    "attention.head_count": HEADS,
    "attention.head_count_kv": KEY_HEADS,
    "attention.layer_norm_rms_epsilon": 1e-5,
    "attention.layer_norm_epsilon": 1e-5,
}
MIXTURE = {"expert_count": EXPERTS, "expert_used_count": 2, "expert_feed_forward_length": WIDTH}
STATE_SPACE = {"ssm.conv_kernel": TAPS, "ssm.inner_size": INNER, "ssm.state_size": STATE}
NO_ATTENTION = {"attention.head_count": 0, "attention.head_count_kv": 0, "feed_forward_length": 0}


def weights(**shapes):
    return {f"{name}.weight": np.atleast_1d(shape).tolist() for name, shape in shapes.items()}


def biased(tensors):
    """Adds a bias to each norm and each matrix."""
    biases = {
        name.replace("weight", "bias"): shape[:-1] or shape for name, shape in tensors.items()
    }
    return tensors | biases


SQUARE, KEYS = (WIDTH, WIDTH), (KEY_HEADS * HEAD, WIDTH)
NORMS = weights(attn_norm=WIDTH, ffn_norm=WIDTH)
HEAD_NORMS = weights(attn_q_norm=HEAD, attn_k_norm=HEAD)
ATTENTION = weights(attn_q=SQUARE, attn_k=KEYS, attn_v=KEYS, attn_output=SQUARE)
PLAIN = weights(ffn_up=SQUARE, ffn_down=SQUARE)
GATED = PLAIN | weights(ffn_gate=SQUARE)
ROUTED = weights(ffn_gate_inp=(EXPERTS, WIDTH)) | {
    f"ffn_{part}_exps.weight": [EXPERTS, *SQUARE] for part in ("gate", "up", "down")
}
SHARED = {f"ffn_{part}_shexp.weight": [*SQUARE] for part in ("gate", "up", "down")}
ENDS = weights(output_norm=WIDTH, output=(len(PIECES), WIDTH))

MAMBA = {
    **weights(ssm_in=(2 * INNER, WIDTH), ssm_x=(16 + 2 * STATE, INNER), ssm_out=(WIDTH, INNER)),
    **biased(weights(ssm_conv1d=(INNER, TAPS), ssm_dt=(INNER, 16))),
    "ssm_a": [INNER, STATE],
    "ssm_d": [INNER],
}
CONVOLVED = INNER + 2 * 2 * STATE
MAMBA2 = {
    **weights(ssm_in=(INNER + CONVOLVED + 8, WIDTH), ssm_norm=(2, WIDTH), ssm_out=(WIDTH, INNER)),
    **biased(weights(ssm_conv1d=(CONVOLVED, TAPS))),
    "ssm_dt.bias": [8],
    "ssm_a": [8, 1],
    "ssm_d": [8, 1],
}
MAMBA2_SETTINGS = STATE_SPACE | {"ssm.time_step_rank": 8, "ssm.group_count": 2}
ENCODER = biased(ATTENTION | PLAIN | weights(attn_output_norm=WIDTH, layer_output_norm=WIDTH))
ENCODER_SETTINGS = {"attention.causal": False, "pooling_type": 1}
ENCODER_ENDS = biased(weights(token_embd_norm=WIDTH)) | weights(token_types=(2, WIDTH))

# Each gives its settings, the tensors outside its layers, and those of each layer.
ARCHITECTURES = {}


def architecture(name):
    return lambda describe: ARCHITECTURES.setdefault(name, describe)


@architecture("llama")
def mixtral():
    return MIXTURE, ENDS, [NORMS | ATTENTION | ROUTED] * 2


@architecture("qwen3moe")
def qwen3_mixture():
    return MIXTURE, ENDS, [NORMS | ATTENTION | HEAD_NORMS | ROUTED] * 2


@architecture("gpt-oss")
def gpt_oss():
    rest = weights(attn_norm=WIDTH, post_attention_norm=WIDTH, attn_sinks=HEADS)
    return MIXTURE | {"attention.sliding_window": 32}, ENDS, [biased(ATTENTION | ROUTED) | rest] * 2


@architecture("deepseek2")
def deepseek():
    """Latent attention, and experts that are chosen in groups."""
    latent, rotated = 64, 32
    settings = {
        "attention.head_count_kv": 1,
        "attention.q_lora_rank": latent,
        "attention.kv_lora_rank": latent,
        "attention.key_length": latent + rotated,
        "attention.value_length": latent,
        "attention.key_length_mla": HEAD + rotated,
        "attention.value_length_mla": HEAD,
        "rope.dimension_count": rotated,
        "leading_dense_block_count": 1,
        "expert_shared_count": 1,
        "expert_group_count": 4,
        "expert_group_used_count": 2,
        "expert_gating_func": 2,
        "expert_weights_norm": True,
    }
    attention = NORMS | weights(
        attn_q_a=(latent, WIDTH),
        attn_q_a_norm=latent,
        attn_q_b=(HEADS * (HEAD + rotated), latent),
        attn_kv_a_mqa=(latent + rotated, WIDTH),
        attn_kv_a_norm=latent,
        attn_k_b=(HEADS, latent, HEAD),
        attn_v_b=(HEADS, HEAD, latent),
        attn_output=SQUARE,
    )
    return MIXTURE | settings, ENDS, [attention | GATED, attention | ROUTED | SHARED]


@architecture("bloom")
def bloom():
    """ALiBi."""
    attention = weights(attn_qkv=(WIDTH + 2 * KEYS[0], WIDTH), attn_output=SQUARE)
    ends = biased(weights(token_embd_norm=WIDTH, output_norm=WIDTH))
    return {}, ENDS | ends, [biased(NORMS | attention | PLAIN)] * 2


@architecture("mamba")
def mamba():
    settings = NO_ATTENTION | STATE_SPACE | {"ssm.time_step_rank": 16}
    return settings, ENDS, [weights(attn_norm=WIDTH) | MAMBA] * 2


@architecture("mamba2")
def mamba2():
    return NO_ATTENTION | MAMBA2_SETTINGS, ENDS, [weights(attn_norm=WIDTH) | MAMBA2] * 2


@architecture("jamba")
def jamba():
    settings = {"ssm.time_step_rank": 16, "attention.head_count_kv": [0, KEY_HEADS]}
    norms = weights(ssm_dt_norm=16, ssm_b_norm=STATE, ssm_c_norm=STATE)
    layers = [NORMS | MAMBA | norms | GATED, NORMS | ATTENTION | ROUTED]
    return MIXTURE | STATE_SPACE | settings, ENDS, layers


@architecture("granitehybrid")
def granite():
    settings = {
        "attention.head_count_kv": [0, KEY_HEADS],
        "expert_shared_feed_forward_length": WIDTH,
        "residual_scale": 0.5,
    }
    layers = [NORMS | mixer | ROUTED | SHARED for mixer in (MAMBA2, ATTENTION)]
    return MIXTURE | MAMBA2_SETTINGS | settings, ENDS, layers


@architecture("qwen35")
def qwen35():
    """A gated delta net, and positions in sections."""
    settings = {
        "ssm.conv_kernel": TAPS,
        "ssm.inner_size": WIDTH,
        "ssm.state_size": HEAD,
        "ssm.time_step_rank": HEADS,
        "ssm.group_count": KEY_HEADS,
        "full_attention_interval": 2,
        "rope.dimension_sections": [11, 11, 10, 0],
    }
    mixed = 2 * KEYS[0] + WIDTH
    delta_net = {"ssm_dt.bias": [HEADS], "ssm_a": [HEADS]} | weights(
        attn_qkv=(mixed, WIDTH),
        attn_gate=SQUARE,
        ssm_conv1d=(mixed, TAPS),
        ssm_alpha=(HEADS, WIDTH),
        ssm_beta=(HEADS, WIDTH),
        ssm_norm=HEAD,
        ssm_out=SQUARE,
    )
    attention = ATTENTION | HEAD_NORMS | weights(attn_q=(2 * WIDTH, WIDTH))
    rest = GATED | weights(attn_norm=WIDTH, post_attention_norm=WIDTH)
    return settings, ENDS, [delta_net | rest, attention | rest]


@architecture("rwkv7")
def rwkv7():
    ranks = ("decay", "iclr", "value_residual_mix", "gate")
    settings = {f"attention.{name}_lora_rank": 32 for name in ranks} | NO_ATTENTION
    settings |= {"wkv.head_size": HEAD, "feed_forward_length": WIDTH}
    shapes = dict.fromkeys(("w0", "a0", "v0", "k_k", "k_a", "r_k"), WIDTH)
    shapes |= dict.fromkeys(("key", "value", "receptance", "output"), SQUARE)
    shapes |= {f"{name}1": (32, WIDTH) for name in "wavg"}
    shapes |= {f"{name}2": (WIDTH, 32) for name in "wavg"}
    layer = {
        **weights(**{f"time_mix_{name}": shape for name, shape in shapes.items()}),
        **weights(time_mix_lerp_fused=(6, 1, 1, WIDTH), channel_mix_lerp_k=(1, 1, WIDTH)),
        **weights(channel_mix_key=SQUARE, channel_mix_value=SQUARE),
        **biased(weights(attn_norm=WIDTH, attn_norm_2=WIDTH, time_mix_ln=WIDTH)),
    }
    return settings, ENDS | biased(weights(token_embd_norm=WIDTH, output_norm=WIDTH)), [layer] * 2


@architecture("bert")
def bert():
    return ENCODER_SETTINGS, ENCODER_ENDS | weights(position_embd=(512, WIDTH)), [ENCODER] * 2


@architecture("nomic-bert")
def nomic_bert():
    return ENCODER_SETTINGS | {"pooling_type": 2}, ENCODER_ENDS, [ENCODER | GATED] * 2


def draw(random, name, shape):
    values = random.standard_normal(shape, np.float32)
    if name.endswith("ssm_a"):
        return -np.exp(values - 1)
    if name.endswith("bias"):
        return values / 8
    if len(shape) == 1 or "norm" in name:
        return 1 + values / 8
    return values if "embd" in name else values / shape[-1] ** 0.5


def seeded(folder, name):
    settings, ends, layers = ARCHITECTURES[name]()
    path = folder / f"{name}.gguf"
    writer = gguf.GGUFWriter(path, name)
    adders = {bool: writer.add_bool, int: writer.add_uint32, float: writer.add_float32}
    for key, value in (COMMON | settings).items():
        adders.get(type(value), writer.add_array)(f"{name}.{key}", value)
    add_vocabulary(writer, PIECES, [0.0] * len(PIECES))
    writer.add_token_type_count(2)

    tensors = weights(token_embd=(len(PIECES), WIDTH)) | ends
    for index, layer in enumerate(layers):
        tensors |= {f"blk.{index}.{each}": shape for each, shape in layer.items()}
    random = np.random.default_rng(1)
    for each, shape in tensors.items():
        writer.add_tensor(each, draw(random, each, shape))
    save(writer)
    return path

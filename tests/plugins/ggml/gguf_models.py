# SPDX-License-Identifier: MIT
"""Small Llamas as GGUF files, written with llama.cpp's own Python library."""

import os
import re
import struct
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(os.environ["NPU_SETUP_CACHE"]) / "llama-source/gguf-py"))
import gguf

SPECIAL = [b"<unk>", b"<s>", b"</s>"]
BYTES = [f"<0x{byte:02X}>".encode() for byte in range(256)]


def shapes_of(width, hidden, heads, key_heads):
    """One layer's tensors, in the order of llama2.c's checkpoints."""
    keys = width // heads * key_heads
    return {
        "attn_norm": (width,),
        "attn_q": (width, width),
        "attn_k": (keys, width),
        "attn_v": (keys, width),
        "attn_output": (width, width),
        "ffn_norm": (width,),
        "ffn_gate": (hidden, width),
        "ffn_down": (width, hidden),
        "ffn_up": (hidden, width),
    }


def add_vocabulary(writer, pieces, scores):
    writer.add_tokenizer_model("llama")
    writer.add_token_list(pieces)
    writer.add_token_scores(scores)
    kind = gguf.TokenType
    rest = [kind.BYTE if re.fullmatch(rb"<0x..>", p) else kind.NORMAL for p in pieces[3:]]
    writer.add_token_types([kind.UNKNOWN, kind.CONTROL, kind.CONTROL, *rest])


def save(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write(path, sizes, pieces, scores, take):
    """`take(shape)` gives each tensor in turn. The output layer is the embedding."""
    width, hidden, layers, heads, key_heads = sizes
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(512)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(hidden)
    writer.add_block_count(layers)
    writer.add_head_count(heads)
    writer.add_head_count_kv(key_heads)
    writer.add_layer_norm_rms_eps(1e-5)
    add_vocabulary(writer, pieces, scores)

    writer.add_tensor("token_embd.weight", take((len(pieces), width)))
    for name, shape in shapes_of(width, hidden, heads, key_heads).items():
        for layer in range(layers):
            writer.add_tensor(f"blk.{layer}.{name}.weight", take(shape))
    writer.add_tensor("output_norm.weight", take((width,)))
    save(writer)
    return path


def from_llama2_c(path, checkpoint, tokenizer):
    with checkpoint.open("rb") as weights, tokenizer.open("rb") as words:
        *sizes, vocabulary, _ = struct.unpack("<7i", weights.read(28))
        words.read(4)
        pieces, scores = [], []
        for _ in range(vocabulary):
            score, length = struct.unpack("<fi", words.read(8))
            pieces.append(words.read(length).replace(b" ", "▁".encode()))
            scores.append(score)

        def take(shape):
            return np.fromfile(weights, "<f4", np.prod(shape)).reshape(shape)

        return write(path, sizes, SPECIAL + pieces[3:], scores, take)


def seeded(path):
    """Untrained, and just wide enough for the types that have groups of 256."""
    random = np.random.default_rng(1)

    def take(shape):
        values = random.standard_normal(shape, np.float32)
        return 1 + values / 8 if len(shape) == 1 else values / shape[1] ** 0.5

    pieces = [*SPECIAL, *BYTES]
    return write(path, (256, 512, 2, 4, 2), pieces, [0.0] * len(pieces), take)

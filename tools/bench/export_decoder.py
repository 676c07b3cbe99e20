# SPDX-License-Identifier: MIT
"""Exports one step of a Transformers decoder to ONNX, with its KV cache as inputs and outputs.

python export_decoder.py WEIGHTS FOLDER
"""

import sys
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, DynamicCache


class _Step(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Any, mask: Any, positions: Any, past: list[Any]) -> list[Any]:
        cache = DynamicCache(config=self.model.config)
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        result = self.model(
            ids, attention_mask=mask, position_ids=positions, past_key_values=cache, use_cache=True
        )
        return [result.logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))]


def export(folder: Path, destination: Path) -> None:
    model = AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager").eval()
    heads, layers = model.config.num_attention_heads, model.config.num_hidden_layers
    past = [torch.zeros(1, heads, 5, model.config.hidden_size // heads) for _ in range(2 * layers)]
    ids, mask = torch.ones(1, 3, dtype=torch.long), torch.ones(1, 8, dtype=torch.long)
    names = [f"{layer}.{part}" for layer in range(layers) for part in ("key", "value")]
    free = torch.export.Dim.DYNAMIC
    torch.onnx.export(
        _Step(model).eval(),
        (ids, mask, torch.arange(5, 8)[None], past),
        destination / "model.onnx",
        input_names=["ids", "mask", "positions", *(f"past.{name}" for name in names)],
        output_names=["logits", *(f"present.{name}" for name in names)],
        dynamic_shapes=({1: free}, {1: free}, {1: free}, [{2: free}] * len(past)),
        external_data=False,
        verbose=False,
    )


if __name__ == "__main__":
    export(*map(Path, sys.argv[1:]))

# SPDX-License-Identifier: MIT
"""Recurrent layers. Each direction of each layer is a loop on the device."""

from collections.abc import Sequence

from .builder import Builder, Spec, Value, require
from .rules import rule


def _layers(name: str, kind: str, function: str = "tanh") -> None:
    @rule(f"{name}.input")
    def lower(
        b: Builder,
        out: Spec,
        x: Value,
        initial: Value | Sequence[Value],
        parameters: Sequence[Value],
        has_biases: bool,
        layers: int,
        dropout: float,
        training: bool,
        bidirectional: bool,
        batch_first: bool,
    ) -> list[Value]:
        require(not training or dropout == 0, "it has dropout, and the device is for inference")
        states = [initial] if isinstance(initial, Value) else initial
        directions = 2 if bidirectional else 1
        each = len(parameters) // (layers * directions)
        x = b.move(x, 1, 0) if batch_first else x
        finals: list[list[Value]] = []
        for _ in range(layers):
            outputs = []
            for reverse in range(directions):
                own = parameters[len(finals) * each :][:each]
                biases = own[2:4] if has_biases else (None, None)
                first = [b.reshape(b.slice(s, 0, len(finals), 1), s.shape[1:]) for s in states]
                projection = (None, own[-1]) if each % 2 else ()
                inputs = [x, *own[:2], *biases, None, *first, *projection]
                output, *last = b.results(kind, inputs, reverse=reverse, candidate=function)
                outputs.append(output)
                finals.append([b.reshape(s, (1, *s.shape)) for s in last])
            x = b.concat(outputs, 2)
        stacked = [b.concat(parts, 0) for parts in zip(*finals, strict=True)]
        return [b.move(x, 0, 1) if batch_first else x, *stacked]


_layers("lstm", "lstm_layer")
_layers("gru", "gru_layer")
_layers("rnn_tanh", "rnn_layer")
_layers("rnn_relu", "rnn_layer", "relu")

# SPDX-License-Identifier: MIT
"""The comparison of a quantized model with its float one, as figures, text and JSON."""

import dataclasses
import json
from dataclasses import dataclass

from ._error import MOST_DECIBELS
from ._layers import Layer
from ._outputs import Quality

_MOST_MARKED = 3
_MOST_NAMED = 12  # the table has each layer's type
# The columns before these hold figures.
TEXT_COLUMNS = 3


def printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in name)


def _decibels(value: float) -> str:
    return "exact" if value >= MOST_DECIBELS else f"{value:.1f}"


@dataclass(frozen=True)
class Cost:
    bytes: int  # of the model's file
    modelled_cycles: int


@dataclass(frozen=True)
class PairReport:
    model: str
    device: str
    samples: int
    before: Cost
    after: Cost
    quality: Quality
    layers: list[Layer]
    # The layers that the quantizer gave more precision, by name, each with what it got and why.
    raised: dict[str, str] = dataclasses.field(default_factory=dict)

    def worst(self) -> list[Layer]:
        """The layers that add any error, first those whose error harms the outputs most."""
        erring = (layer for layer in self.layers if layer.effect < MOST_DECIBELS)
        return sorted(erring, key=lambda layer: layer.effect)

    def marked(self) -> list[Layer]:
        return self.worst()[:_MOST_MARKED]

    def rows(self) -> list[list[str]]:
        """The first is the heading."""
        ranks = {layer.name: str(rank) for rank, layer in enumerate(self.worst(), 1)}
        heading = "rank,effect dB,own dB,own cos,so far dB,so far cos,clipped,float cycles,cycles"
        rows = [[*heading.split(","), "type", "operators", "name"]]
        for layer in self.layers:
            row = [ranks.get(layer.name, "-"), _decibels(layer.effect)]
            for each in (layer.own, layer.so_far):
                row += [_decibels(each.sqnr), f"{each.cosine:.4f}"]
            row += [f"{layer.clipped:.2%}", str(layer.cycles_before), str(layer.cycles)]
            operators = "+".join(layer.operators) or "input"
            rows.append([*row, layer.precision, printable(operators), printable(layer.name)])
        return rows

    def summary(self) -> list[str]:
        quality, before, after = self.quality, self.before, self.after
        lines = [f"measured on {self.device}, over {self.samples} sample{'s'[: self.samples > 1]}"]
        for name, each in quality.outputs.items():
            figures = f"SQNR {_decibels(each.sqnr)} dB, cosine {each.cosine:.4f}"
            lines.append(f"output '{printable(name)}': {figures.replace('SQNR exact dB', 'exact')}")
        if quality.agreement is not None:
            lines.append(f"the best class agrees in {quality.agreement:.2%} of the samples")
        if quality.accuracy is not None:
            lines.append(
                f"accuracy: {quality.accuracy_before:.2%} before, {quality.accuracy:.2%} after"
            )
        for title, old, new in (
            ("bytes", before.bytes, after.bytes),
            ("modelled cycles", before.modelled_cycles, after.modelled_cycles),
        ):
            lines.append(f"{title}: {old} before, {new} after ({new / max(old, 1):.2f} times)")
        if marked := self.marked():
            lines.append(f"worst layers: {', '.join(repr(printable(x.name)) for x in marked)}")
        for how in dict.fromkeys(self.raised.values()):
            names = [repr(printable(name)) for name, each in self.raised.items() if each == how]
            more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
            lines.append(f"{how}: {', '.join(names[:_MOST_NAMED])}{more}")
        return lines

    def to_text(self) -> str:
        rows = self.rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        sides = ">" * (len(widths) - TEXT_COLUMNS) + "<" * TEXT_COLUMNS
        forms = [f"{side}{width}" for side, width in zip(sides, widths, strict=True)]
        table = ["  ".join(map(format, row, forms)).rstrip() for row in rows]
        return "\n".join([*table, "", *self.summary()])

    def to_json(self) -> str:
        figures = dataclasses.asdict(self)
        return json.dumps({**figures, "worst": [layer.name for layer in self.worst()]}, indent=2)

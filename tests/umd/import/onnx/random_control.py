# SPDX-License-Identifier: MIT
"""Seeded models with free extents, and with branches and loops inside each other.

Every value is float[batch, length, 4]. The input `k` is a small integer that decides what runs.
"""

import itertools

import numpy as np
from onnx_support import model_of

WIDTH = 4


class Writer:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.numbers = itertools.count()
        self.constants = {}

    def name(self):
        return f"v{next(self.numbers)}"

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def constant(self, value):
        self.constants[name := self.name()] = np.asarray(value)
        return name

    def weights(self, *shape):
        return self.constant(self.random.uniform(-1, 1, shape).astype("f"))

    def block(self, values, integers, depth):
        """Some nodes, and the name of the last one's result."""
        lines, values = [], list(values)
        for _ in range(self.random.integers(1, 5)):
            kinds = [self.arithmetic, self.product, self.along_length, self.shifted, self.recurrent]
            kinds += [self.branch, self.loop, self.scan] * (depth < 2)

            def node(text, results=1, lines=lines):
                names = [self.name() for _ in range(results)]
                lines.append(f"{', '.join(names)} = {text}")
                return names[0] if results == 1 else names

            x = self.pick(kinds)(node, values, integers, depth)
            values.append(node(f"Tanh({x})"))
        return "\n".join(lines), values[-1]

    def arithmetic(self, node, values, *_):
        other = self.pick([*values, self.weights(WIDTH)])
        return node(f"{self.pick(['Add', 'Mul', 'Sub', 'Max'])}({values[-1]}, {other})")

    def product(self, node, values, *_):
        if self.random.random() < 0.6:
            return node(f"MatMul({values[-1]}, {self.weights(WIDTH, WIDTH)})")
        keys = node(f"Transpose<perm = [0, 2, 1]>({self.pick(values)})")
        scores = node(f"Softmax({node(f'MatMul({values[-1]}, {keys})')})")
        return node(f"MatMul({scores}, {self.pick(values)})")

    def along_length(self, node, values, *_):
        kind = self.pick(["ReduceSum", "ReduceMax", "ReduceMean"])
        total = node(f"{kind}({self.pick(values)}, {self.constant([self.pick([0, 1])])})")
        return node(f"Sub({values[-1]}, {total})")

    def shifted(self, node, values, *_):
        both = node(f"Concat<axis = 1>({self.pick(values)}, {values[-1]})")
        length, one = node(f"Shape<start = 1, end = 2>({values[-1]})"), self.constant([1])
        return node(f"Slice({both}, {one}, {node(f'Add({length}, {one})')}, {one})")

    def recurrent(self, node, values, *_):
        kind, gates = self.pick([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
        w, r = (self.weights(1, gates * WIDTH, WIDTH) for _ in range(2))
        way = self.pick(["forward", "reverse"])
        y = node(f'{kind}<hidden_size = {WIDTH}, direction = "{way}">({values[-1]}, {w}, {r})')
        return node(f"Squeeze({y}, {self.constant([1])})")

    def below(self, node, integers):
        return node(f"Less({self.pick(integers)}, {self.constant(self.random.integers(1, 4))})")

    def branch(self, node, values, integers, depth):
        sides = []
        for side in ("then", "else"):
            text, result = self.block(values, integers, depth + 1)
            sides.append(
                f"{side}_branch = {self.name()} () => (float[?, ?, ?] {result}) {{ {text} }}"
            )
        return node(f"If<{', '.join(sides)}>({self.below(node, integers)})")

    def loop(self, node, values, integers, depth):
        index, going, carried, goes_on = (self.name() for _ in range(4))
        text, result = self.block([*values, carried], [*integers, index], depth + 1)
        count = self.pick([self.pick(integers), self.constant(self.random.integers(4)), '""'])
        stops = count == '""' or self.random.random() < 0.3
        test = f"Less({index}, {self.pick(integers)})" if stops else f"Identity({going})"
        start = self.pick([self.constant(True), self.below(node, integers)])
        inputs = f"int64 {index}, bool {going}, float[?, ?, ?] {carried}"
        outputs = f"bool {goes_on}, float[?, ?, ?] {result}"
        body = f"{self.name()} ({inputs}) => ({outputs}) {{ {text} {goes_on} = {test} }}"
        return node(f"Loop<body = {body}>({count}, {start}, {values[-1]})")

    def scan(self, node, values, *_):
        state, row, total, after, copy = (self.name() for _ in range(5))
        steps = f"{total} = Add({state}, {row}) {after} = Sin({total}) {copy} = Neg({after})"
        inputs, outputs = (
            f"float[?, ?] {state}, float[?, ?] {row}",
            f"float[?, ?] {after}, float[?, ?] {copy}",
        )
        first = node(f"Gather<axis = 1>({self.pick(values)}, {self.constant(0)})")
        ways = f"scan_input_directions = [{self.pick([0, 1])}], scan_input_axes = [1]"
        ways += ", scan_output_axes = [1]"
        body = f"{self.name()} ({inputs}) => ({outputs}) {{ {steps} }}"
        return node(f"Scan<num_scan_inputs = 1, {ways}, body = {body}>({first}, {values[-1]})", 2)[
            1
        ]


def random_model(seed):
    writer = Writer(seed)
    text, result = writer.block(["x"], ["k"], 0)
    shape = f"float[batch, length, {WIDTH}]"
    ending = f"real = Cast<to = 1>(k) y = Add({result}, real)"
    return model_of(
        f"({shape} x, int64 k) => ({shape} y) {{ {text} {ending} }}", **writer.constants
    )

# SPDX-License-Identifier: MIT
"""Fills a folder with small models that between them use every operator."""

import sys
from pathlib import Path

import numpy as np
from random_graph import RandomGraph
from random_layers import detection
from random_models import OPERATORS, single_operator

folder = Path(sys.argv[1])
for name, (_, types) in OPERATORS.items():
    for dtype in types.split():
        models = [single_operator(name, dtype, number).content for number in range(3)]
        (folder / f"{name}-{dtype}.tflite").write_bytes(min(models, key=len))
g = RandomGraph(0)
(folder / "detection.tflite").write_bytes(g.build(detection(g, np.uint8, regular=False)))

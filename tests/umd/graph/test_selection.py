# SPDX-License-Identifier: MIT
"""The operators that the built-in kernels of selection compute, against NumPy, at any size."""

import numpy as np
import pytest
from selection_oracles import best_of, random_boxes, suppressed

import npu_stack as npu
from npu_stack import Role

DEVICES = ["sim", "sim:sram=64K,cores=1", "sim:sram=64K,cores=3,check=on"]
TYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4"]


def graph_for(kind, inputs, attributes):
    graph = npu.Graph()
    ids = [None if x is None else graph.add_tensor(x.shape, x.dtype, Role.INPUT) for x in inputs]
    return graph, graph.apply(kind, ids, attributes)


def check(kind, inputs, attributes, expected, devices=DEVICES):
    graph, results = graph_for(kind, inputs, attributes)
    for result in results:
        graph.add_output(result)
    for device in devices:
        model = npu.Model(graph.compile(sram="64K" if "64K" in device else "2M"), device)
        results = model(*(x for x in inputs if x is not None))
        for ours, theirs in zip(results, expected, strict=True):
            np.testing.assert_array_equal(ours, theirs, device, strict=True)
            assert ours.tobytes() == theirs.tobytes()


def check_top_k(x, k, axis=-1, smallest=False, **how):
    attributes = {"k": k, "axis": axis, "smallest": int(smallest)}
    check("top_k", [x], attributes, best_of(x, k, axis, smallest), **how)


def with_ties_and_extremes(random, dtype, shape):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return random.random(shape) < 0.5
    x = np.frombuffer(random.bytes(np.prod(shape) * dtype.itemsize), dtype).reshape(shape)
    if dtype.kind == "f":
        edges = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1, -1]
    else:
        edges = [0, 1, 2, np.iinfo(dtype).min, np.iinfo(dtype).max]
    return np.where(random.random(shape) < 0.3, random.choice(np.array(edges, dtype), shape), x)


@pytest.mark.parametrize("smallest", [False, True])
@pytest.mark.parametrize("dtype", TYPES)
def test_top_k_orders_each_type_at_each_size(dtype, smallest):
    random = np.random.default_rng(0)
    for n, k in [(7, 7), (256, 97), (257, 96), (2048, 2048), (2049, 1024), (5000, 1025)]:
        check_top_k(with_ties_and_extremes(random, dtype, (3, n)), k, smallest=smallest)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("shape", [(4, 300, 5), (3, 0, 2), (1, 1, 1)])
def test_top_k_takes_any_axis_and_any_k(shape, axis):
    x = np.random.default_rng(1).standard_normal(shape, "f")
    for k in {0, shape[axis] // 2, shape[axis]}:
        check_top_k(x, k, axis)


@pytest.mark.parametrize("order", ["random", "rising", "falling", "equal"])
@pytest.mark.parametrize("k", [1, 50, 1024])
def test_top_k_of_a_vocabulary_in_any_order(k, order):
    x = np.random.default_rng(2).standard_normal(150_000, "f")
    orders = {"random": x, "rising": np.sort(x), "falling": -np.sort(x), "equal": 0 * x}
    check_top_k(orders[order], k, devices=DEVICES[:2])


def test_a_million_elements_are_sorted_in_the_least_sram():
    x = np.random.default_rng(3).standard_normal(1_000_000, "f")
    check_top_k(x, x.size, smallest=True, devices=["sim:sram=64K"])


def test_top_k_of_thousands_of_tiny_rows():
    check_top_k(np.random.default_rng(4).standard_normal((5000, 8), "f"), 2)


def test_top_k_of_more_than_there_are_is_an_error():
    with pytest.raises(npu.Error, match="takes 4 elements from an axis of 3"):
        graph_for("top_k", [np.zeros(3, "f")], {"k": 4})


@pytest.mark.parametrize("share", [0, 0.3, 1])
@pytest.mark.parametrize("shape", [(), (0, 3), (4096,), (7, 11, 130)])
def test_nonzero_lists_the_indices_in_order(shape, share):
    x = np.asarray(np.random.default_rng(5).random(shape) < share, "f")
    count = np.array(np.count_nonzero(x))
    check("nonzero", [x], {}, [np.pad(np.argwhere(x), [(0, x.size - count), (0, 0)]), count])


def test_nonzero_clears_more_than_one_command_can():
    x = np.arange(4_300_000) == 77
    expected = np.zeros((x.size, 1), np.int64)
    expected[0] = 77
    check("nonzero", [x], {}, [expected, np.array(1)], ["sim:sram=64K"])


def check_suppression(boxes, scores, iou, score=None, most=None, **how):
    limits = [np.array(iou, "f"), None if score is None else np.array(score, "f")]
    attributes = {} if most is None else {"max_boxes": most}
    expected = suppressed(boxes, scores, *limits, most)
    check("non_max_suppression", [boxes, scores, *limits], attributes, expected, **how)


@pytest.mark.parametrize(
    ("n", "size", "most"),
    [(0, 0.3, 5), (9, 0.3, 0), (40, 0.5, None), (3000, 0.9, 300), (1500, 0.05, None)],
)
@pytest.mark.parametrize("score", [None, 0.5])
def test_suppression_keeps_the_best_boxes_that_overlap_no_better_one(n, size, most, score):
    random = np.random.default_rng(6)
    scores = random.integers(0, 9, (2, 2, n)).astype("f") / 8
    scores[..., 3::17], scores[..., 5::17] = np.nan, -np.inf
    check_suppression(random_boxes(random, (2, n), size), scores, 0.3, score, most)


def test_suppression_of_a_large_detectors_boxes_in_the_least_sram():
    random = np.random.default_rng(7)
    boxes, scores = random_boxes(random, (1, 25_200), 0.5), random.random((1, 80, 25_200), "f")
    check_suppression(boxes, scores, 0.45, 0.97, 100, devices=DEVICES[:2])


@pytest.mark.parametrize(
    ("flag", "count"), [(None, 2), ("inclusive_iou", 1), ("inclusive_score", 3)]
)
def test_a_value_that_equals_a_threshold_counts_only_if_that_is_inclusive(flag, count):
    boxes = np.float32([[[0, 0, 1, 2], [0, 0, 1, 1], [5, 5, 6, 6]]])
    inputs = [boxes, np.float32([[[3, 2, 1]]]), np.array(0.5, "f"), np.array(1, "f")]
    expected = [np.array([[np.arange(3) * (np.arange(3) < count)]]), np.array([[count]])]
    check("non_max_suppression", inputs, {flag: 1} if flag else {}, expected)


@pytest.mark.parametrize(("limit", "count"), [(-(2**40), 0), (2, 2), (2**40, 3)])
def test_suppression_stops_at_a_limit_that_is_an_input(limit, count):
    boxes = np.float32([[[i, 0, i + 1, 1] for i in range(3)]])
    inputs = [boxes, np.float32([[[3, 2, 1]]]), np.array(0, "f"), None, np.array(limit)]
    expected = [np.array([[np.arange(3) * (np.arange(3) < count)]]), np.array([[count]])]
    check("non_max_suppression", inputs, {}, expected)


CLASSES = 3000
DETECTION = {
    "num_classes": CLASSES,
    "max_detections": 4,
    "max_classes_per_detection": 2,
    "detections_per_class": 1,
    "nms_score_threshold": 0.5,
    "nms_iou_threshold": 0.5,
    **dict.fromkeys(["y_scale", "x_scale", "h_scale", "w_scale"], 1.0),
}


def two_detections(regular):
    """Inputs and results whose coordinates and classes fp16 cannot hold."""
    anchors = np.float32([[4097, 8193, 2, 4], [4097, 8193, 2, 4], [1, 2, 2, 2]])
    scores = np.zeros((1, 3, CLASSES), "f")
    scores[0, [0, 0, 1, 2, 2], [2999, 7, 2999, 2049, 0]] = [1, 0.25, 0.875, 0.75, 0.125]
    rows = [0, 1] if regular else [0, 1, 2, 3]
    picked = [0, 2] if regular else rows
    boxes, classes, best = np.zeros((1, 8, 4), "f"), np.zeros((1, 8), "f"), np.zeros((1, 8), "f")
    boxes[0, rows] = np.repeat([[4096, 8191, 4098, 8195], [0, 1, 2, 3]], 2, 0)[picked]
    classes[0, rows] = np.array([2999, 7, 2049, 0])[picked]
    best[0, rows] = np.array([1, 0.25, 0.75, 0.125])[picked]
    return [np.zeros((1, 3, 4), "f"), scores, anchors], [boxes, classes, best, np.float32([2])]


@pytest.mark.parametrize("regular", [0, 1])
def test_detections_stay_exact_in_half_precision_and_are_known_to_a_stored_program(regular):
    inputs, expected = two_detections(regular)
    attributes = DETECTION | {"use_regular_nms": regular}
    check("detection_postprocess", inputs, attributes, expected)
    graph, results = graph_for("detection_postprocess", inputs, attributes)
    for result in reversed(results):
        graph.add_output(result)
    program = npu.Program.load(graph.compile(fp16_compute=True, fp16_outputs=True).to_bytes())
    found = program.detector
    assert (found.class_count, found.boxes, found.count) == (CLASSES, 3, 0)
    for ours, theirs in zip(npu.Model(program, "sim")(*inputs), expected[::-1], strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_other_nodes_may_read_detections():
    inputs, expected = two_detections(regular=False)
    graph, results = graph_for("detection_postprocess", inputs, DETECTION)
    graph.add_output(*graph.apply("neg", results[:1]))
    model = npu.Model(graph.compile(), "sim")
    assert model.program.detector is None
    np.testing.assert_array_equal(model(*inputs)[0], -expected[0])

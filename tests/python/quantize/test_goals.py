# SPDX-License-Identifier: MIT
"""Which layers get more precision: for a goal, and by default."""

import numpy as np
import pytest
from quantizing import (
    FORMATS,
    WIDTH,
    decibels,
    in_the_framework,
    on_the_device,
    samples_in,
    seeded_weights,
    write_chain,
)

from npu_stack.quantize import PRECISIONS, quantize

pytestmark = pytest.mark.parametrize("format", FORMATS)


@pytest.fixture
def samples(tmp_path):
    return samples_in(tmp_path / "x.npy")


@pytest.mark.parametrize("fragile", [0, 2, 4])
def test_a_fragile_layer_ranks_first_and_few_layers_mend_it(format, fragile, samples, tmp_path):
    model = write_chain(tmp_path / f"m.{format}", seeded_weights(6, fragile))
    output, exact = tmp_path / f"q.{format}", in_the_framework(model, samples)
    report = quantize(model, tmp_path / "x.npy", output)
    assert (report.worst()[0].name, report.raised) == (f"layer{fragile}", {})
    assert decibels(exact, in_the_framework(output, samples)) < 15

    report = quantize(model, tmp_path / "x.npy", output, min_sqnr=25)
    assert f"layer{fragile}" in report.raised
    assert len(report.raised) <= 3
    assert decibels(exact, in_the_framework(output, samples)) > 25
    assert "to meet the goal" in report.to_text()


def test_a_drop_is_in_points_of_agreement_if_there_is_no_truth(format, samples, tmp_path):
    model = write_chain(tmp_path / f"m.{format}", seeded_weights(4, 1))
    output = tmp_path / f"q.{format}"
    assert quantize(model, samples, output).quality.agreement < 0.9
    quantize(model, samples, output, max_drop=10)
    theirs, ours = (np.argmax(in_the_framework(x, samples), -1) for x in (model, output))
    assert np.mean(theirs == ours) >= 0.9


def test_a_goal_that_is_met_changes_nothing(format, samples, tmp_path):
    model = write_chain(tmp_path / f"m.{format}", seeded_weights(3))
    plain, aimed = tmp_path / f"plain.{format}", tmp_path / f"aimed.{format}"
    quantize(model, samples, plain)
    assert quantize(model, samples, aimed, min_sqnr=10).raised == {}
    assert plain.read_bytes() == aimed.read_bytes()


def test_boxes_joined_with_scores_keep_both(format, samples, tmp_path):
    model = write_chain(tmp_path / f"m.{format}", seeded_weights(3), joined=True)
    output = tmp_path / f"q.{format}"
    assert "joined" in quantize(model, samples, output).to_text()
    exact, ours = (
        np.array(in_the_framework(model, samples)),
        np.array(on_the_device(output, samples)),
    )
    for part in (slice(WIDTH), slice(WIDTH, None)):
        assert decibels(exact[..., part], ours[..., part]) > 25


def test_each_precision_loses_less_than_int8(format, samples, tmp_path):
    model = write_chain(tmp_path / f"m.{format}", seeded_weights(4))
    exact, found = in_the_framework(model, samples), {}
    for precision in PRECISIONS:
        output = tmp_path / f"{precision}.{format}"
        report = quantize(model, samples, output, precision=precision)
        found[precision] = decibels(exact, in_the_framework(output, samples))
        assert report.quality.sqnr == pytest.approx(found[precision], abs=0.3)
        assert report.layers[1].precision == precision.replace("weights", "float32")
        assert output.stat().st_size < 0.7 * model.stat().st_size
    assert min(found["int16"], found["weights"]) > found["int8"] + 3


def test_a_program_gives_what_the_quantized_model_does(format, samples, tmp_path):
    model = write_chain(tmp_path / f"m.{format}", seeded_weights(3))
    outputs = [tmp_path / f"q.{format}", tmp_path / "q.npu"]
    for output in outputs:
        assert quantize(model, samples, output).after.bytes == output.stat().st_size
    assert np.array_equal(*(on_the_device(output, samples) for output in outputs))

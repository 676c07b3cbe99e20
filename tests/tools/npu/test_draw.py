# SPDX-License-Identifier: MIT
"""Detections and masks: what `npu run` prints and paints."""

import re

import numpy as np
import pytest
import tflite_builder
from cli_support import (
    NPU,
    assert_refused,
    execute,
    needs_mobilenet,
    npu,
    npu_json,
    run_on,
    write_model,
)
from detector import MOBILEDET, assert_finds_the_person_and_the_tie, detector_arguments
from PIL import Image, ImageFont, ImageOps
from places import corpus
from reference import run_reference


def pixels_of(path):
    return np.asarray(Image.open(path).convert("RGB"))


def painted(before, after):
    return (pixels_of(before) != pixels_of(after)).any(axis=2)


@needs_mobilenet
def test_mobiledet_finds_the_person_and_the_tie():
    assert_finds_the_person_and_the_tie(npu_json(*detector_arguments()))
    text = npu(*detector_arguments(), "--min-score", 0.68)
    assert re.match(r"1 detection\n +0\.695\d +person +x 0\.", text)


@needs_mobilenet
def test_a_detectors_outputs_may_come_in_any_order_and_its_labels_with_a_background(tmp_path):
    model = tflite_builder.parse(MOBILEDET.read_bytes())
    graph = model.subgraphs[0]
    graph.outputs = [graph.outputs[index] for index in (2, 0, 3, 1)]
    (tmp_path / "model").write_bytes(tflite_builder.serialize(model))
    names = corpus("labels/coco_labels.txt").read_text()
    command = [
        "run",
        tmp_path / "model",
        "-i",
        corpus("images/grace_hopper.bmp"),
        "-l",
        tmp_path / "names",
    ]
    (tmp_path / "names").write_text("???\n" + names)
    assert_finds_the_person_and_the_tie(npu_json(*command))
    (tmp_path / "names").write_text(names.replace("n/a\n", ""))
    assert_refused(execute(NPU, *command), "80 labels", "90 classes")


@needs_mobilenet
def test_boxes_are_painted_where_they_are_reported_with_their_names(tmp_path):
    report = npu_json(*detector_arguments(), "--draw", tmp_path / "named.png")
    npu(*detector_arguments()[:-2], "--draw", tmp_path / "numbered.png")
    changed = painted(corpus("images/grace_hopper.bmp"), tmp_path / "named.png")
    names = painted(tmp_path / "named.png", tmp_path / "numbered.png")
    height, width = changed.shape
    allowed = np.zeros_like(changed)
    for found in report["detections"]:
        top, bottom = (
            round(np.clip(found["box"][side], 0, 1) * height) for side in ("top", "bottom")
        )
        left, right = (
            round(np.clip(found["box"][side], 0, 1) * width) for side in ("left", "right")
        )
        frame = np.zeros_like(changed)
        frame[top:bottom, left:right] = True
        frame[top + 3 : bottom - 3, left + 3 : right - 3] = False
        assert changed[frame].all()
        tag = np.s_[max(top - 24, 0) : max(top, 24), left : left + 150]
        assert names[tag].any()
        allowed |= frame
        allowed[tag] = True
    assert not changed[~allowed].any()


@pytest.mark.parametrize(
    ("name", "size", "scale", "classes_of"),
    [
        ("deeplabv3_mnv2_dm05_pascal_quant", 513, np.uint8, lambda output: output),
        ("deeplabv3_257_float", 257, lambda x: np.float32(x / 127.5 - 1), lambda x: x.argmax(2)),
    ],
    ids=["arg-max", "scores"],
)
def test_deeplabs_mask_is_the_references(tmp_path, name, size, scale, classes_of):
    model, picture, drawn = (
        corpus(f"tflite/{name}.tflite"),
        tmp_path / "in.png",
        tmp_path / "out.png",
    )
    Image.open(corpus("images/grace_hopper.bmp")).resize((size, size)).save(picture)
    ((output,),) = run_reference(model.read_bytes(), [[scale(pixels_of(picture))[None]]])
    classes = classes_of(output[0])
    labels = corpus("labels/pascal_voc_segmentation_labels.txt")
    report = npu_json("run", model, "-i", picture, "-l", labels, "--draw", drawn)
    shares = {segment["label"]: segment["share"] for segment in report["segments"]}
    assert shares["person"] == np.mean(classes == 15) > 0.3
    below_the_legend = np.s_[size // 8 :]
    np.testing.assert_array_equal(
        painted(picture, drawn)[below_the_legend], classes[below_the_legend] != 0
    )


@pytest.mark.parametrize("shape", [(1, 4, 6, 3), (1, 3, 4, 6), (1, 4, 6, 1)])
def test_a_mask_is_stretched_over_each_picture_of_a_folder(tmp_path, shape):
    # The model gives its input back, so a picture's channels are its scores, and black is a tie.
    model = write_model(tmp_path / "model.tflite", np.float32, shape)
    pixels = np.zeros((40, 60, 3), np.uint8)
    pixels[:20, 30:, 1] = 255
    (tmp_path / "in").mkdir()
    Image.fromarray(pixels).save(tmp_path / "in/corner.png")
    npu("run", model, "-i", tmp_path / "in", "--draw", tmp_path / "out")
    small = np.asarray(Image.fromarray(pixels).resize((6, 4), Image.Resampling.BILINEAR))
    grey = Image.fromarray(pixels).convert("L").resize((6, 4), Image.Resampling.BILINEAR)
    mask = np.asarray(grey) > 127.5 if shape[3] == 1 else small.argmax(2) != 0
    assert mask.any()
    changed = painted(tmp_path / "in/corner.png", tmp_path / "out/corner.png")
    beside_the_legend = np.s_[:, 24:]
    expected = mask.repeat(10, 0).repeat(10, 1)
    np.testing.assert_array_equal(changed[beside_the_legend], expected[beside_the_legend])


def legend_of(tmp_path, classes, *labels):
    """Draws a mask whose classes lie along the bottom of a black picture, and gives the rest."""
    model = write_model(tmp_path / "model.tflite", np.uint8, (1, 64, 64, 3))
    picture = np.zeros((448, 448, 3), np.uint8)
    for place, index in enumerate(classes):
        picture[-70:, 140 * place : 140 * (place + 1), index] = 255
    Image.fromarray(picture).save(tmp_path / "in.png")
    (tmp_path / "labels").write_text("".join(f"{name}\n" for name in labels))
    options = ["-l", tmp_path / "labels"] * bool(labels)
    npu("run", model, "-i", tmp_path / "in.png", *options, "--draw", tmp_path / "out.png")
    return pixels_of(tmp_path / "out.png")[:300]


def test_a_mask_has_a_legend_even_without_labels_or_objects(tmp_path):
    assert legend_of(tmp_path, [1]).any()
    assert legend_of(tmp_path, [0]).any()


def test_tags_are_lettered_as_freetype_would_and_do_not_overprint(tmp_path):
    labels = ["background", "Zebra crossing", "Straßencafé"]
    font = ImageFont.truetype("DejaVuSans.ttf", 2400)
    # Our tags are 24 pixels from the font's ascent to its descent.
    scale = 24 / sum(font.getmetrics())
    alone = [legend_of(tmp_path, [index], *labels) for index in (1, 2)]
    both = legend_of(tmp_path, [1, 2], *labels)
    for tag, label in zip(alone, labels[1:], strict=True):
        ground = tag[0, 0].astype(float)
        width = np.flatnonzero(tag[0].any(axis=1))[-1] + 1
        ink = (1 - tag[:24, :width].sum(axis=2) / ground.sum()).sum()
        expected = np.asarray(font.getmask(label)).sum() / 255 * scale**2
        assert ink == pytest.approx(expected, rel=0.05)
    assert both.sum() == sum(tag.sum() for tag in alone)


def test_a_png_is_turned_upright_like_a_photograph(tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    pixels = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "in.png", exif=exif)
    model = write_model(tmp_path / "model.tflite", np.uint8, (1, 7, 5, 3))
    upright = ImageOps.exif_transpose(Image.open(tmp_path / "in.png"))
    np.testing.assert_array_equal(run_on(model, tmp_path / "in.png")[0], upright)


def test_draw_refuses_what_it_cannot_paint_and_spares_its_input(tmp_path):
    picture, drawn = tmp_path / "in.png", tmp_path / "out.png"
    Image.new("RGB", (4, 4)).save(picture)
    masks = write_model(tmp_path / "masks", np.uint8, (1, 4, 4, 3))
    scores = write_model(tmp_path / "scores", np.uint8, (1, 10))
    assert_refused(execute(NPU, "run", scores, "--draw", drawn), "detection", "mask")
    (tmp_path / "in.bin").write_bytes(bytes(48))
    assert_refused(
        execute(NPU, "run", masks, "-i", tmp_path / "in.bin", "--draw", drawn), "picture"
    )
    assert_refused(execute(NPU, "run", masks, "-i", picture, "--draw", picture), "input", status=2)
    assert not drawn.exists()

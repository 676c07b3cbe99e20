# SPDX-License-Identifier: MIT
"""MobileDet on the corpus's picture, for the tests in process and in the guest."""

import numpy as np
from cli_support import MOBILENET
from PIL import Image
from places import corpus
from reference import run_reference

MOBILEDET = MOBILENET.with_name("ssdlite_mobiledet_coco_qat_postprocess.tflite")


def detector_arguments():
    picture, labels = corpus("images/grace_hopper.bmp"), corpus("labels/coco_labels.txt")
    return ["run", MOBILEDET, "--strict", "-i", picture, "-l", labels]


def assert_finds_the_person_and_the_tie(report):
    picture = Image.open(corpus("images/grace_hopper.bmp")).convert("RGB")
    pixels = np.asarray(picture.resize((320, 320), Image.Resampling.BILINEAR))[None]
    (boxes,), (classes,), (scores,), _ = run_reference(MOBILEDET.read_bytes(), [[pixels]])[0]
    found = report["detections"]
    assert [each["label"] for each in found] == ["person", "tie"]
    assert [each["score"] for each in found] == scores[scores >= 0.5].tolist()
    for each, index, box in zip(found, classes, boxes, strict=False):
        assert each["index"] == index
        ours = [each["box"][side] for side in ("top", "left", "bottom", "right")]
        np.testing.assert_allclose(ours, box, rtol=0, atol=1e-4)
    assert report["counters"]["jobs"] == 1
    assert report["counters"]["macs"] > 0

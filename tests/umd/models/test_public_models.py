# SPDX-License-Identifier: MIT
"""Published models against LiteRT, on the in-process device."""

import wave

import numpy as np
import pytest
from harness import Case, npu
from PIL import Image
from places import corpus
from public_models import (
    CLASSIFIERS,
    MOBILEDET,
    YAMNET,
    model_path,
    public_case,
    teflon_models,
    yamnet_samples,
)
from reference import interpreter, run_reference
from tflite_builder import operator_name, parse, serialize

CORPUS_MODELS = [
    "deeplabv3_257_float",
    "deeplabv3_mnv2_dm05_pascal_quant",
    "derived_espcn_x3_int8",
    "derived_resnet8_int16x8",
    "keras_lstm_mnist_ptq",
    "mediapipe_face_detection_short_range_fp16",
    "mediapipe_selfie_segmentation_fp16",
    "micro_speech_lstm",
    "micro_speech_quantized",
    "mlperf_tiny_ad01_int8",
    "mlperf_tiny_ic_resnet8_float",
    "mobilenet_v1_0.25_128_quant",
    "mobilenet_v1_0.25_224_float",
    "movenet_single_pose_lightning_ptq",
    "person_detect",
    "seanet_conv0_int16x8",
    "tf2_mobilenet_v2_1.0_224_ptq",
]
WHOLE_MODELS = [*CLASSIFIERS, MOBILEDET, "yolox", *CORPUS_MODELS]


def test_teflon_has_all_its_layers():
    assert [len(teflon_models(f"{net}-*")) for net in ("mb", "mobiledet", "yolox")] == [
        31,
        124,
        128,
    ]


@pytest.mark.parametrize("name", [*CLASSIFIERS, *teflon_models("mb-*")])
def test_classifiers_are_exact_at_any_sram_size_and_thread_count(name, tmp_path):
    cycles = {}
    for sram in ("2M", "256K"):
        for threads in (1, 2, 4):
            report = public_case(name).check_in_process(tmp_path, f"sram={sram},threads={threads}")
            count = report["counters"]["modelled_cycles"]
            assert cycles.setdefault(sram, count) == count > 0


@pytest.mark.parametrize(
    "name", [*teflon_models("mobiledet-*"), *teflon_models("yolox-*"), "conv2d", "fully_connected"]
)
def test_teflon_layers_are_exact(name, tmp_path):
    for sram in ("2M", "64K"):
        public_case(name).check_in_process(tmp_path, f"sram={sram}")


@pytest.mark.parametrize("name", WHOLE_MODELS)
def test_whole_models_match(name, tmp_path):
    for sram in ("2M", "64K"):
        public_case(name).check_in_process(tmp_path, f"sram={sram}")


# XNNPACK does not keep the selfie model's intermediates, and YOLOX's come to 100 MB a sample.
@pytest.mark.parametrize("name", [n for n in WHOLE_MODELS if "selfie" not in n and n != "yolox"])
def test_every_intermediate_tensor_matches(name, tmp_path):
    public_case(name, every_tensor=True).check_in_process(tmp_path)


def test_person_detect_gives_its_publishers_scores(tmp_path):
    pictures = [Image.open(corpus(f"images/{name}.bmp")) for name in ("person", "no_person")]
    samples = [[np.asarray(p.convert("L")).view(np.int8).reshape(1, 96, 96, 1)] for p in pictures]
    expected = [[np.array([scores], np.int8)] for scores in ([-113, 113], [57, -57])]
    content = model_path("person_detect").read_bytes()
    Case("person_detect", content, samples, expected).check_in_process(tmp_path)


@pytest.mark.parametrize("layer", ["conv0", "transpose_conv0"])
def test_seanet_layers_give_their_publishers_outputs(layer, tmp_path):
    content = model_path(f"seanet_{layer}_int16x8").read_bytes()

    def table(part, details):
        dtype = np.dtype(details["dtype"])
        text = corpus(f"datasets/seanet_{layer}_{part}_{dtype.name}.csv").read_text()
        return np.array(text.split(","), dtype)

    model = interpreter(content)
    inputs = model.get_input_details()
    sample = [table(f"input{i}", d).reshape(d["shape"]) for i, d in enumerate(inputs)]
    shape = sample[0] if len(sample) == 2 else model.get_output_details()[0]["shape"]
    golden = table("golden", model.get_output_details()[0]).reshape(shape)
    Case(layer, content, [sample], [[golden]]).check_in_process(tmp_path)


def test_yamnet_matches_operator_by_operator(tmp_path):
    """Each operator gets the reference's own inputs, since floats are quantized on the way."""
    content = model_path(YAMNET).read_bytes()
    model = parse(content)
    graph = model.subgraphs[0]
    operators = graph.operators
    graph.outputs = [op.outputs[0] for op in operators]
    sample = yamnet_samples()[0]
    values = dict(zip(graph.outputs, run_reference(serialize(model), [sample])[0], strict=True))
    values[graph.inputs[0]] = sample[0]
    for number, op in enumerate(operators):
        graph.operators, graph.outputs = [op], [op.outputs[0]]
        graph.inputs = [index for index in op.inputs if index in values]
        inputs, output = [values[index] for index in graph.inputs], values[op.outputs[0]]
        case = Case(operator_name(model, op), serialize(model), [inputs], [[output]])
        case.check_in_process(tmp_path / str(number))


@pytest.mark.parametrize("sim", ["", "sram=64K,check=on"])
def test_yamnet_runs_whole_and_hears_what_the_reference_hears(sim, tmp_path):
    content, samples = model_path(YAMNET).read_bytes(), yamnet_samples()
    expected = run_reference(content, samples)
    assert len({scores.argmax() for (scores,) in expected}) > 1
    Case(YAMNET, content, samples, expected).check_in_process(tmp_path, sim)


def test_yamnet_names_the_sound_in_a_wav_file(tmp_path):
    sound, labels = tmp_path / "yes.wav", corpus("labels/yamnet_521_labels.txt")
    with (
        wave.open(str(corpus("datasets/yes_1000ms.wav"))) as whole,
        wave.open(str(sound), "w") as cut,
    ):
        cut.setparams(whole.getparams())
        cut.writeframes(whole.readframes(15600))
    printed = npu("run", model_path(YAMNET), "--strict", "-i", sound, "-l", labels).stdout
    ((scores,),) = run_reference(model_path(YAMNET).read_bytes(), yamnet_samples()[:1])
    assert labels.read_text().splitlines()[scores.argmax()] == "Speech"
    assert "Speech" in printed


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("split_concat_edgetpu", "use the uncompiled model"),
        ("add", "has no value"),
    ],
)
def test_models_that_cannot_run_are_refused_with_the_cause(name, message):
    assert message in npu("run", model_path(name), status=1).stderr

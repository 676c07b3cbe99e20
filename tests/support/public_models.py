# SPDX-License-Identifier: MIT
"""Cases for published models: Teflon's and the corpus's."""

import functools
import os

import numpy as np
from ai_edge_litert.interpreter import OpResolverType
from harness import TEFLON, Case
from PIL import Image
from places import CORPUS, corpus
from reference import REFERENCE, interpreter, random_sample, run_reference
from tflite_builder import operator_name, parse, serialize

MOBILENET_V1 = "mobilenet_v1_1.0_224_quant"
MOBILEDET = "ssdlite_mobiledet_coco_qat_postprocess"
YAMNET = "yamnet_wavin_quantized_mel_relu6"
CLASSIFIERS = [
    MOBILENET_V1,
    "mobilenet_v2_1.0_224_quant",
    "mlperf_tiny_ic_resnet8_int8",
    "mlperf_tiny_kws_dscnn_int8",
    "mlperf_tiny_vww_96_int8",
]


def teflon_models(pattern):
    return sorted(path.stem for path in TEFLON.glob(pattern + ".tflite"))


def model_path(name):
    path = TEFLON / f"{name}.tflite"
    return path if path.exists() else corpus(f"tflite/{name}.tflite")


def picture_for(details, path):
    _, height, width, channels = details["shape"]
    picture = Image.open(path).convert("RGB" if channels == 3 else "L")
    pixels = np.asarray(picture.resize((width, height), Image.BILINEAR), np.float32)
    dtype = np.dtype(details["dtype"])
    values = {
        "uint8": pixels,
        "int8": pixels - 128,
        "int16": pixels * 128,
        "float32": pixels / 127.5 - 1,
    }[dtype.name]
    return values.astype(dtype).reshape(details["shape"])


def real_samples(name, content):
    inputs = interpreter(content, resolver_for(name)).get_input_details()
    shape = list(inputs[0]["shape"])
    if "kws" in name:
        words = np.fromfile(corpus("datasets/kws01_1000x49x10_int8.bin"), np.int8)
        return [[word] for word in words.reshape(-1, *shape)[:2]]
    if len(inputs) != 1 or len(shape) != 4 or shape[3] not in (1, 3):
        return []
    pictures = [os.environ["NPU_DEMO_PICTURE"], *(CORPUS.glob("images/cat.bmp") if CORPUS else [])]
    return [[picture_for(inputs[0], path)] for path in pictures]


def resolver_for(name):
    """Only XNNPACK has the selfie model's custom operator."""
    return OpResolverType.AUTO if "selfie" in name else REFERENCE


def as_litert_accepts(content):
    """Mends what LiteRT refuses in a file that is right otherwise. Our side gets the original."""
    model = parse(content)
    graph = model.subgraphs[0]
    for op in graph.operators:
        if operator_name(model, op) == "DEPTH_TO_SPACE":
            model.operatorCodes[op.opcodeIndex].version = 1
    for tensor in graph.tensors:
        if tensor.quantization and tensor.shape is not None and len(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    return serialize(model)


def with_every_tensor_as_output(content):
    model = parse(content)
    graph = model.subgraphs[0]
    graph.outputs = [index for op in graph.operators for index in op.outputs]
    return serialize(model)


@functools.cache
def public_case(name, every_tensor=False):
    content = model_path(name).read_bytes()
    if every_tensor:
        content = with_every_tensor_as_output(content)
    mended = as_litert_accepts(content)
    samples = real_samples(name, mended)
    # Float results are promised to be close on real inputs.
    if not samples or samples[0][0].dtype.kind != "f":
        samples.append(random_sample(mended, seed=len(content)))
    return Case(name, content, samples, run_reference(mended, samples, resolver_for(name)))


def yamnet_samples():
    """Two spoken words, and a tone in a little noise."""
    words = [
        np.fromfile(corpus(f"datasets/{word}_1000ms.wav"), np.int16, offset=44)[:15600] / 32768
        for word in ("yes", "no")
    ]
    tone = np.sin(np.arange(15600) * 2 * np.pi * 440 / 16000)
    noise = np.random.default_rng(0).normal(0, 0.01, 15600)
    return [[np.float32(sound)] for sound in (*words, tone / 2 + noise)]

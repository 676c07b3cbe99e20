# SPDX-License-Identifier: MIT
"""Tiny seeded models of many architectures. Each entry gives a model and its arguments."""

import functools

import torch
import transformers
from differential import assert_alike, copied_to
from torch import nn
from torch.utils._pytree import tree_leaves

# A configuration takes those of these that it knows.
SIZES = {
    16: "head_dim d_kv kv_channels moe_intermediate_size shared_expert_intermediate_size",
    32: "hidden_size d_model n_embd dim embedding_size word_embed_proj_dim projection_dim",
    48: "intermediate_size d_ff ffn_dim encoder_ffn_dim decoder_ffn_dim hidden_dim n_inner",
    2: """num_hidden_layers num_layers n_layer n_layers encoder_layers decoder_layers
        num_decoder_layers num_attention_heads n_head n_heads num_heads num_key_value_heads
        encoder_attention_heads decoder_attention_heads num_experts_per_tok""",
    4: "num_experts num_local_experts n_routed_experts",
    99: "vocab_size",
    0: "pad_token_id",
    1: "bos_token_id eos_token_id decoder_start_token_id",
}
ARCHITECTURES = {}


def configuration(kind, **own):
    defaults = transformers.CONFIG_MAPPING[kind]().to_dict()
    sizes = {name: n for n, names in SIZES.items() for name in names.split() if name in defaults}
    return transformers.AutoConfig.for_model(kind, **(sizes | own))


def text():
    mask = torch.ones(2, 12, dtype=torch.int64)
    mask[1, 9:] = 0
    return {"input_ids": torch.randint(3, 90, (2, 12)), "attention_mask": mask}


def two_texts():
    return text() | {"decoder_input_ids": torch.randint(3, 90, (2, 5))}


def drawn(name, *shape):
    return lambda: {name: torch.randn(shape)}


def picture(side=32, **more):
    return lambda: {"pixel_values": torch.randn(1, 3, side, side), **more}


def of_transformers(kinds, inputs, auto="AutoModel", **own):
    def build(kind):
        model = getattr(transformers, auto).from_config(configuration(kind, **own))
        return model, (), inputs()

    for kind in kinds.split():
        ARCHITECTURES[kind] = functools.partial(build, kind)


def decoders(kinds, **own):
    def labelled():
        inputs = text()
        return inputs | {"labels": inputs["input_ids"], "use_cache": False}

    of_transformers(kinds, labelled, "AutoModelForCausalLM", **own)


decoders("gpt2 gpt_neox opt bloom falcon phi phi3 qwen3 gemma2 gemma3_text olmo2 cohere mpt")
decoders("gptj", rotary_dim=8)
decoders("mistral", sliding_window=4)

# Mixtures of experts
decoders("qwen3_moe qwen2_moe mixtral olmoe granitemoe phimoe gpt_oss")
decoders(
    "deepseek_v3",
    first_k_dense_replace=1,
    n_group=2,
    topk_group=1,
    kv_lora_rank=8,
    q_lora_rank=8,
    qk_rope_head_dim=16,
    qk_nope_head_dim=8,
    v_head_dim=8,
)
decoders("llama4_text", intermediate_size_mlp=48, num_experts_per_tok=1)
of_transformers("switch_transformers", two_texts, num_sparse_encoder_layers=1)

# State spaces and other recurrences
decoders("mamba falcon_mamba", state_size=4, intermediate_size=64)
decoders("mamba2", state_size=4, num_heads=4, n_groups=1, chunk_size=8)
decoders("jamba", attn_layer_period=2, attn_layer_offset=1, use_mamba_kernels=False)
decoders("rwkv", attention_hidden_size=32)
decoders("recurrent_gemma", lru_width=32, block_types=["recurrent", "attention"])
decoders("lfm2", layer_types=["conv", "full_attention"])
decoders(
    "qwen3_next",
    layer_types=["linear_attention", "full_attention"],
    linear_key_head_dim=8,
    linear_value_head_dim=8,
    linear_num_key_heads=2,
    linear_num_value_heads=2,
)

# Encoders, and encoders with decoders
of_transformers("bert roberta distilbert albert mpnet modernbert roformer convbert fnet", text)
of_transformers("deberta-v2", text, relative_attention=True, position_buckets=8)
of_transformers("longformer", text, attention_window=4)
of_transformers("xlnet", text, d_head=16, d_inner=48)
of_transformers("t5 bart marian pegasus m2m_100", two_texts)
of_transformers("longt5", two_texts, local_radius=3, encoder_attention_type="transient-global")

# Sound
WAVES = {"conv_dim": (8, 8), "conv_stride": (5, 2), "conv_kernel": (10, 3)}
WAVES |= {"num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}
of_transformers(
    "wav2vec2 hubert wavlm wav2vec2-conformer",
    lambda: {
        "input_values": torch.randn(2, 200),
        "attention_mask": (torch.arange(200) < torch.tensor([[200], [150]])).long(),
    },
    **WAVES,
)
of_transformers(
    "whisper",
    lambda: {"input_features": torch.randn(1, 80, 40), "decoder_input_ids": torch.tensor([[1, 5]])},
    max_source_positions=20,
)
of_transformers(
    "audio-spectrogram-transformer",
    drawn("input_values", 1, 36, 26),
    max_length=36,
    num_mel_bins=26,
)
of_transformers(
    "encodec",
    drawn("input_values", 1, 1, 96),
    num_filters=4,
    upsampling_ratios=[4, 2],
    codebook_size=16,
    target_bandwidths=[24.0],
)
of_transformers(
    "dac",
    drawn("input_values", 1, 1, 64),
    encoder_hidden_size=4,
    decoder_hidden_size=16,
    downsampling_ratios=[2, 2],
    n_codebooks=2,
    codebook_size=16,
)

# Pictures and video
PATCHES = {"image_size": 32, "patch_size": 8}
STAGES = {"depths": [2, 1], "num_heads": [1, 2], "embed_dim": 8, "num_layers": 2}
RESNET = {"embedding_size": 8, "hidden_sizes": [8, 8, 16, 16], "depths": [1, 1, 1, 1]}
of_transformers("vit clip_vision_model", picture(48, interpolate_pos_encoding=True), **PATCHES)
of_transformers("dinov2", picture(48), **PATCHES)
of_transformers("siglip_vision_model", picture(), **PATCHES)
of_transformers("beit", picture(), **PATCHES, use_relative_position_bias=True)
of_transformers("swin swinv2", picture(), **STAGES, image_size=32, window_size=4)
of_transformers("convnextv2", picture(), num_stages=2, hidden_sizes=[8, 16], depths=[1, 1])
of_transformers(
    "segformer",
    picture(64),
    "AutoModelForSemanticSegmentation",
    hidden_sizes=[8, 8, 16, 16],
    depths=[1, 1, 1, 1],
    num_attention_heads=[1, 1, 2, 2],
    decoder_hidden_size=8,
)
of_transformers(
    "yolos", picture(48), "AutoModelForObjectDetection", image_size=[32, 32], num_detection_tokens=4
)
of_transformers(
    "detr deformable_detr",
    picture(96),
    "AutoModelForObjectDetection",
    num_queries=5,
    backbone_config={"model_type": "resnet", **RESNET, "out_indices": [2, 3, 4]},
)
of_transformers(
    "videomae timesformer", drawn("pixel_values", 1, 4, 3, 32, 32), **PATCHES, num_frames=4
)


def of_timm(name, side=32, **options):
    """By the name of a model, or of its class."""

    def build():
        import timm

        make = functools.partial(timm.create_model, name)
        model = (make if name.islower() else getattr(timm.models, name))(num_classes=5, **options)
        return model, (torch.randn(1, 3, side, side),), {}

    ARCHITECTURES[name] = build


VIT = {"img_size": 32, "embed_dim": 16, "depth": 1, "num_heads": 2}
of_timm("test_efficientnet")
of_timm("test_byobnet")
of_timm("test_nfnet")
of_timm("test_convnext")
of_timm("test_mambaout")
of_timm("tf_mobilenetv3_small_minimal_100")
of_timm("eva02_tiny_patch14_224", 28, **VIT | {"img_size": 28})
of_timm("xcit_nano_12_p16_224", **VIT)
of_timm("cait_xxs24_224", **VIT)
of_timm("ConvMixer", dim=8, depth=1)
of_timm("MetaFormer", depths=(1, 1), dims=(8, 16))
of_timm("pvt_v2_b0", depths=(1, 1, 1, 1), embed_dims=(8, 8, 10, 16))
of_timm("FocalNet", depths=(1, 1), embed_dim=8)
of_timm("edgenext_xx_small", depths=(1, 2, 1, 1), dims=(8, 16, 16, 16))
of_timm("VOLO", img_size=32, layers=(1, 1, 1, 1), embed_dims=(12, 24, 24, 24), num_heads=(2,) * 4)


def of_torchvision(name, *shape):
    def register(make):
        def build():
            import torchvision

            return make(torchvision.models), (torch.rand(shape),), {}

        ARCHITECTURES[name] = build

    return register


def backbone():
    layers = nn.Sequential(nn.Conv2d(3, 8, 3, 4), nn.ReLU(), nn.Conv2d(8, 8, 3, 2))
    layers.out_channels = 8
    return layers


def anchors(models):
    return models.detection.anchor_utils.AnchorGenerator(((16, 32),), ((0.5, 1.0),))


@of_torchvision("ssdlite", 1, 3, 100, 120)
def ssdlite(models):
    """Its own initial weights give every box nearly the same score."""
    model = models.detection.ssdlite320_mobilenet_v3_large(
        weights_backbone=None, num_classes=3, topk_candidates=20, detections_per_img=10
    )
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        model.head(list(model.backbone(torch.rand(4, 3, 320, 320) * 2 - 1).values()))
    return model


SMALL = {"num_classes": 3, "min_size": 64, "max_size": 96}
REGIONS = {"rpn_post_nms_top_n_test": 8, "box_detections_per_img": 4}


@of_torchvision("mask_rcnn", 1, 3, 50, 60)
def mask_rcnn(models):
    heads = models.detection.mask_rcnn
    return heads.MaskRCNN(
        backbone(),
        rpn_anchor_generator=anchors(models),
        mask_head=heads.MaskRCNNHeads(8, [256], 1),
        **SMALL,
        **REGIONS,
    )


@of_torchvision("retinanet", 1, 3, 50, 60)
def retinanet(models):
    model = models.detection.RetinaNet(
        backbone(), anchor_generator=anchors(models), topk_candidates=12, **SMALL
    )
    for layer in model.head.classification_head.modules():
        if isinstance(layer, nn.Conv2d):
            layer.reset_parameters()
    return model


@of_torchvision("lraspp", 1, 3, 32, 32)
def lraspp(models):
    return models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None, num_classes=3)


@of_torchvision("shufflenet", 1, 3, 32, 32)
def shufflenet(models):
    return models.ShuffleNetV2([2, 1, 1], [8, 8, 16, 16, 16], 5)


@of_torchvision("densenet", 1, 3, 32, 32)
def densenet(models):
    return models.DenseNet(4, (2, 2), 8, num_classes=5)


@of_torchvision("vision_transformer", 1, 3, 32, 32)
def vision_transformer(models):
    model = models.VisionTransformer(32, 8, 1, 2, 16, 32, num_classes=5)
    model.heads.head.reset_parameters()
    return model


@of_torchvision("maxvit", 1, 3, 32, 32)
def maxvit(models):
    return models.MaxVit((32, 32), 8, 2, [8, 16], [1, 1], 4, 0.0, num_classes=5)


@of_torchvision("video_swin", 1, 3, 8, 16, 16)
def video_swin(models):
    return models.video.SwinTransformer3d([2, 2, 2], 8, [2], [2], [2, 4, 4], num_classes=5)


@of_torchvision("video_resnet", 1, 3, 4, 16, 16)
def video_resnet(models):
    parts = models.video.resnet
    return parts.VideoResNet(parts.BasicBlock, [parts.Conv2Plus1D] * 4, [1] * 4, parts.BasicStem, 5)


def build(name):
    torch.manual_seed(0)
    model, args, kwargs = ARCHITECTURES[name]()
    return model.eval(), args, kwargs


@torch.no_grad()
def assert_the_device_does_as_the_cpu(model, args, kwargs, compiled=False):
    def results(function, args, kwargs):
        torch.manual_seed(1)
        return [x for x in tree_leaves(function(*args, **kwargs)) if torch.is_tensor(x)]

    want = results(model, args, kwargs)
    assert want and all(x.numel() for x in want)
    model.to("npu")
    macs = torch.npu.counters().macs
    function = torch.compile(model, backend="npu") if compiled else model
    for pair in zip(results(function, *copied_to("npu", (args, kwargs))), want, strict=True):
        assert_alike(*pair)
    assert torch.npu.counters().macs > macs

# SPDX-License-Identifier: MIT
"""PyTorch and ExecuTorch, as stock wheels. They bring their own headers and C++ libraries."""

from pathlib import Path

from .. import files
from ..cache import Part, Release
from ..download import HUGGING_FACE
from ..python_env import PYTEST, SHARED, environment
from . import Framework, Suite

# An ExecuTorch wheel works with one release of torch.
_EXECUTORCH = "executorch==1.6.0"
_FRAMEWORKS = f"{_EXECUTORCH} torch==2.15.0 torchao==0.18.0"

# The stock torch links these, so it cannot be imported without them, even where there is no GPU.
_CUDA = """
    nvidia-cublas==13.4.1.3 nvidia-cuda-cupti==13.2.86 nvidia-cuda-nvrtc==13.2.86
    nvidia-cuda-runtime==13.2.86 nvidia-cudnn-cu13==9.26.0.51 nvidia-cufft==12.2.0.57
    nvidia-cufile==1.17.1.22 nvidia-cusparse==12.7.10.12 nvidia-cusparselt-cu13==0.8.1
    nvidia-nccl-cu13==2.30.7 nvidia-nvjitlink==13.5.79 nvidia-nvshmem-cu13==3.7.2
"""

_MODELS = "timm==1.0.32 torchvision==0.29.2 transformers==5.27.1"

# What those import. pip would add Triton, Core ML, SciPy, pandas and more, which nothing here uses.
_IMPORTED = """
    annotated-doc==0.0.7 annotated-types==0.8.0 anyio==4.16.0 click==8.5.1 expecttest==0.3.0
    filelock==4.7.0 flatbuffers==26.12.11 fsspec==2026.9.0 h11==0.16.0 httpcore2==2.18.2
    httpx2==2.18.2 huggingface-hub==2.8.0 idna==3.22 iniconfig==2.3.1 jinja2==3.1.6 kernels==0.19.3
    markdown-it-py==4.4.0 markupsafe==3.0.4 mdurl==0.1.2 mpmath==1.3.0 networkx==3.6.1
    packaging==26.4 pluggy==1.7.0 pydantic==2.14.4 pydantic-core==2.50.5 pygments==2.21.1
    pyyaml==6.0.5 regex==2026.12.23 rich==15.0.0 ruamel-yaml==0.19.1 safetensors==0.8.0
    setuptools==84.2.1 shellingham==1.5.4 sympy==1.14.0 tabulate==0.10.0 tokenizers==0.23.3
    tomlkit==0.15.3 tqdm==4.70.2 truststore==0.10.5 typer==0.29.5 typing-extensions==4.16.0
    typing-inspection==0.4.5
"""

ENVIRONMENT = environment(
    "python-torch",
    "PyTorch's Python",
    4500,
    *("--no-deps", "--no-compile", "--no-cache-dir"),
    *f"{_FRAMEWORKS} {_CUDA} {_MODELS} {_IMPORTED}".split(),
    PYTEST,
    *SHARED,
    imports="executorch.exir, pytest, torch._dynamo, torchvision, transformers.modeling_utils",
)

# All that the backend needs to be built, for pip.
EXECUTORCH = environment(
    "python-executorch", "ExecuTorch's headers", 150, "--no-deps", "--no-compile", _EXECUTORCH
)

# For the test that rebuilds the device. It borrows all else from the environment above.
OLDER = environment(
    "python-torch-older",
    "an older PyTorch",
    1400,
    *("--no-deps", "--no-compile", "--no-cache-dir", "torch==2.14.1", "nvidia-curand==10.4.0.35"),
)


def model_part(name: str, repository: str, megabytes: int, listing: str) -> Part:
    """`listing` has a SHA-256 and a file's name on each line."""
    version = files.short_hash(listing.encode())

    def unpack(folder: Path) -> None:
        for sha256, file in map(str.split, listing.strip().splitlines()):
            HUGGING_FACE.download(f"{repository}/resolve/main/{file}", sha256, folder / file)

    return Part(name, repository, megabytes, lambda _: Release(version, unpack), pinned=version)


RESNET18 = model_part(
    "resnet18",
    "timm/resnet18.a1_in1k",
    50,
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612 model.safetensors",
)
SMOLLM2 = model_part(
    "smollm2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    280,
    """
    8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a config.json
    87b916edaaab66b3899b9d0dd0752727dff6666686da0504d89ae0a6e055a013 generation_config.json
    5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c model.safetensors
    9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c tokenizer.json
    4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df tokenizer_config.json
    """,
)
WHISPER = model_part(
    "whisper-tiny",
    "openai/whisper-tiny",
    155,
    """
    9715fd2243b6f06a5858b5e32950d2853f73dd5bc201aafcf76f5082a2d8acd1 added_tokens.json
    ffdccec4f3211f4c63310f2b7098f309fe70f3952cedc5e4d11e43f5b2379b98 config.json
    a5d5325911f16e74001a72fa13d6e208eee51548f994646de1f4b4cc8b35b512 generation_config.json
    7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395 model.safetensors
    8f680bba319e01a653d2e8a5dbc17a9157179e0576e6ce74ce0c06356c6e24f9 vocab.json
    """,
)

FRAMEWORK = Framework(
    build=(ENVIRONMENT,),
    test=(RESNET18,),
    long=(SMOLLM2, WHISPER, OLDER),
    bench=Suite("torch_suite.py", ENVIRONMENT, ("npu-python",), (RESNET18, SMOLLM2)),
)

# SPDX-License-Identifier: MIT
import os
from pathlib import Path

import gguf_models
import pytest


@pytest.fixture(scope="session")
def stories(tmp_path_factory):
    """The corpus's trained stories260K, in F32."""
    folder = Path(os.environ["NPU_CORPUS"]) / "llm"
    if not folder.exists() and os.environ.get("NPU_REQUIRE_CORPUS") != "1":
        pytest.skip("the corpus has no llm/stories260K.bin; set NPU_CORPUS")
    path = tmp_path_factory.mktemp("stories") / "stories260K.gguf"
    return gguf_models.from_llama2_c(path, folder / "stories260K.bin", folder / "tok512.bin")


@pytest.fixture(scope="session")
def seeded(tmp_path_factory):
    return gguf_models.seeded(tmp_path_factory.mktemp("seeded") / "seeded.gguf")

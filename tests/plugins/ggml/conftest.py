# SPDX-License-Identifier: MIT

import gguf_models
import pytest
from places import corpus


@pytest.fixture(scope="session")
def stories(tmp_path_factory):
    """The corpus's trained stories260K, in F32."""
    checkpoint, tokenizer = corpus("llm/stories260K.bin"), corpus("llm/tok512.bin")
    path = tmp_path_factory.mktemp("stories") / "stories260K.gguf"
    return gguf_models.from_llama2_c(path, checkpoint, tokenizer)


@pytest.fixture(scope="session")
def seeded(tmp_path_factory):
    return gguf_models.seeded(tmp_path_factory.mktemp("seeded") / "seeded.gguf")

# SPDX-License-Identifier: MIT
"""Converts a Hugging Face Whisper into the file that whisper.cpp reads.

    python whisper_to_ggml.py WHISPER_CPP MODEL OUTPUT

MODEL is a name on the hub, or a folder. whisper.cpp's own converter does the work. It would read
the mel filters from a checkout of OpenAI's code, so Transformers computes them for it.
"""

import json
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import transformers


def folder_of(model: str) -> Path:
    if not Path(model).is_dir():
        for name in ("added_tokens.json", "config.json", "model.safetensors", "vocab.json"):
            fetched = transformers.utils.cached_file(model, name)
        return Path(fetched).parent
    return Path(model)


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    converter = Path(sys.argv[1]) / "models/convert-h5-to-ggml.py"
    model, output = folder_of(sys.argv[2]), Path(sys.argv[3])
    bins = json.loads((model / "config.json").read_text())["num_mel_bins"]
    filters = transformers.WhisperFeatureExtractor(feature_size=bins).mel_filters.T
    with tempfile.TemporaryDirectory(dir=output.parent) as work:
        assets = Path(work, "whisper/assets")
        assets.mkdir(parents=True)
        np.savez(assets / "mel_filters.npz", **{f"mel_{bins}": filters.astype(np.float32)})
        sys.argv = [str(converter), str(model), work, work]
        runpy.run_path(str(converter))
        shutil.move(Path(work, "ggml-model.bin"), output)


if __name__ == "__main__":
    main()

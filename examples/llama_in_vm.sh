#!/bin/sh
# SPDX-License-Identifier: MIT
# From a Hugging Face model to text on a guest's NPU. Run `./dev build --all` first.
#
#   examples/llama_in_vm.sh [MODEL [PROMPT]]
#
# MODEL is a name on the hub, or a folder. Its GGUF files are kept in the current folder.
set -eu

model=${1:-HuggingFaceTB/SmolLM2-135M-Instruct}
prompt=${2:-The capital of France is}
build=${NPU_BUILD:-$(cd "$(dirname "$0")/.." && pwd)/build}
cache=${NPU_SETUP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/npu-stack}
python=$cache/python-torch/bin/python
name=$(basename "$model")

# These steps are llama.cpp's own, and a GGUF file from anywhere else would do as well.
if [ ! -e "$name-Q8_0.gguf" ]; then
    if [ ! -d "$model" ]; then
        model=$("$python" -c 'import sys, huggingface_hub as hub
print(hub.snapshot_download(sys.argv[1], allow_patterns=["*.json", "*.model", "*.safetensors"]))' \
            "$model")
    fi
    PYTHONPATH=$cache/llama-converter "$python" "$cache/llama-source/convert_hf_to_gguf.py" \
        "$model" --outtype f16 --outfile "$name-F16.gguf"
    "$build/bin/llama-quantize" "$name-F16.gguf" "$name.partial" Q8_0 >&2
    mv "$name.partial" "$name-Q8_0.gguf"
fi

export GGML_BACKEND_PATH="$build/lib/libggml-npu.so" NPU_STRICT=1
exec "$build/bin/npu-vm" -- "$build/bin/llama-completion" -m "$name-Q8_0.gguf" --device NPU0 \
    -ngl 99 -c 512 --fit off -no-cnv --temp 0 -n 32 -p "$prompt"

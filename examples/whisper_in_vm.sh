#!/bin/sh
# SPDX-License-Identifier: MIT
# From a recording to text on a guest's NPU. Run `./dev build --all` first.
#
#   examples/whisper_in_vm.sh [RECORDING [MODEL]]
#
# MODEL is a name on the hub, or a folder. Its converted file and the backend are kept in the
# current folder.
set -eu

checkout=$(cd "$(dirname "$0")/.." && pwd)
build=${NPU_BUILD:-$checkout/build}
cache=${NPU_SETUP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/npu-stack}
recording=${1:-$cache/whisper-source/samples/jfk.wav}
model=${2:-openai/whisper-tiny}
converted=ggml-$(basename "$model").bin
backend=$PWD/libggml-npu-whisper.so

if [ $# -gt 0 ] && [ ! -f "$recording" ]; then
    echo "$0: there is no file $recording" >&2
    exit 1
fi

# This fetches and builds whisper.cpp, once. A build of your own would do as well.
PYTHONPATH=$checkout/tools python3 -m dev.targets "$cache" whisper

# whisper.cpp has a ggml of its own, so it needs a backend of its own.
if [ ! -e "$backend" ]; then
    "$build/bin/npu-ggml-backend" "$cache/whisper-source" -o "$backend" >/dev/null
fi
if [ ! -e "$converted" ]; then
    "$cache/python-torch/bin/python" "$checkout/examples/whisper_to_ggml.py" \
        "$cache/whisper-source" "$model" "$converted" >/dev/null
fi

export GGML_BACKEND_PATH="$backend" NPU_STRICT=1
exec "$build/bin/npu-vm" -- "$cache/whisper/whisper-cli" -m "$converted" -f "$recording" \
    --beam-size 1

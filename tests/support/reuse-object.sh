#!/bin/sh
# SPDX-License-Identifier: MIT
# A compiler launcher that takes an object from the build tree if it is there.
set -eu

previous=
for word; do
    if [ "$previous" = -o ] && [ -f "$NPU_BUILD/$word" ]; then
        exec cp "$NPU_BUILD/$word" "$word"
    fi
    previous=$word
done
exec "$@"

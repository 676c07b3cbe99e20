#!/bin/sh
# SPDX-License-Identifier: MIT
# skip-unless.sh NEED,... COMMAND...: run a test, or skip it if set-up has not provided for it.
set -eu

require() {
    if [ ! -e "$1" ]; then
        echo "SKIPPED: there is no $1; \`./dev $2\` provides it"
        exit 77
    fi
}

for need in $(echo "$1" | tr , ' '); do
    case $need in
    vm)
        require "$NPU_BUILD/bin/npu-qemu" build
        require "$NPU_BUILD/kernel/npu.ko" build
        ;;
    debug-kernel) require "$NPU_SETUP_CACHE/debug-kernel/recipe" "test --all" ;;
    stock-qemu) require "$NPU_SETUP_CACHE/stock-qemu-x86_64" "test --all" ;;
    arm64-kernel) require "$NPU_SETUP_CACHE/arm64-kernel-4K" "test --all" ;;
    arm64) require "$NPU_SETUP_CACHE/arm64-kernel-16K" "test --long" ;;
    python) require "$NPU_SETUP_CACHE/python/bin/python" test ;;
    python-*) require "$NPU_SETUP_CACHE/$need/bin/python" "test --long" ;;
    *) require "$NPU_BUILD/$need" "build --all" ;;
    esac
done
shift
exec "$@"

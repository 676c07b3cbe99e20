#!/bin/sh
# SPDX-License-Identifier: MIT
# install-packages.sh FOLDER [PACKAGE]...: as root, installs ours from FOLDER, and these of Debian's.
set -eu

folder=$(realpath "$1")
shift
# npu-vm brings its own driver and firmware, so the host needs neither.
for name in libnpu-umd1 libnpu-umd-dev npu-litert npu-onnxruntime npu-tools npu-vm; do
    set -- "$@" "$folder/$name"_*.deb
done
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends "$@"
apt-get clean

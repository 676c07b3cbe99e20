#!/bin/sh
# SPDX-License-Identifier: MIT
# build-packages.sh FOLDER: builds our Debian packages into FOLDER. The checkout may be read-only.
set -eu

top=$(realpath "$(dirname "$0")/../..")
copy=$(mktemp -d -p /var/tmp)
trap 'rm -rf "$copy"' EXIT

tar -C "$top" --anchored --exclude=./build --exclude='./build-*' --exclude=./.git -c . |
    tar -C "$copy" --no-same-owner -x
"$copy/dev" package
mkdir -p "$1"
cp "$copy"/build/package/*.deb "$1"

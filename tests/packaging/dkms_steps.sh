#!/bin/sh
# SPDX-License-Identifier: MIT
# Runs inside test_dkms.py's throwaway Debian 12, which has 6.1's headers, and our packages in
# /npu-dkms-test. After each step, the file steps there gets its name, its exit status and what
# DKMS has.
set -eu
# No real system has this folder, so none loses its kernel's headers by a mistake.
cd /npu-dkms-test

step() {
    name=$1
    shift
    status=0
    "$@" || status=$?
    echo "$name|$status|$(dkms status)" >> steps
}

apt() {
    apt-get -qq -y --no-install-recommends -o Dpkg::Use-Pty=0 "$@"
}

# The newer headers bring their kernel, which nothing here boots.
dpkg-divert --local --no-rename /usr/sbin/update-initramfs
ln -s /bin/true /usr/sbin/update-initramfs

step "install beside 6.1" dpkg --install ./*.deb
step purge apt purge npu-dkms '?and(?installed,?name(^linux-headers-))'

apt install linux-headers-6.12-cloud-amd64
if grep -q '^CONFIG_DRM_ACCEL=' /lib/modules/*/build/.config; then
    echo "the cloud kernel now has DRM_ACCEL, so this test needs another" >&2
    exit 1
fi
step "install beside no DRM" dpkg --install ./*.deb

step "6.1 arrives" apt install linux-headers-amd64
step "6.12 arrives" apt install linux-headers-6.12-amd64
step "no DRM is updated" apt reinstall '?and(?installed,?name(^linux-.*-cloud-))'

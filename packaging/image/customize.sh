#!/bin/sh
# SPDX-License-Identifier: MIT
# customize.sh ROOT: makes a fresh Debian system into a guest that is used from its serial console.
set -eu
root=$1

echo npu > "$root/etc/hostname"
# QEMU's -virtfs with the tag "host" appears in /mnt.
echo 'host /mnt 9p trans=virtio,msize=512000,nofail 0 0' > "$root/etc/fstab"
chroot "$root" useradd --create-home --groups render --shell /bin/bash npu

# Nobody has a password, and the console is root's.
mkdir -p "$root/etc/systemd/system/serial-getty@.service.d"
cat > "$root/etc/systemd/system/serial-getty@.service.d/autologin.conf" <<'END'
[Service]
ExecStart=
ExecStart=-/sbin/agetty --autologin root --keep-baud - $TERM
END

#!/bin/sh
# SPDX-License-Identifier: MIT
# One boot for all of test_on_node.py: from no module to a busy device and a crash. Runs as root,
# without the module, in a folder that has small.tflite. Each step leaves NAME.out, .err and .status.
set -eu

step() {
    name=$1
    shift
    status=0
    "$@" >"$name.out" 2>"$name.err" || status=$?
    echo "$status" >"$name.status"
}

as_nobody() {
    setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# Binds the device with the very command that doctor's report $1 gave.
follow_fix() {
    # shellcheck disable=SC2016
    sh -c "$(sed -n 's/.*`\(echo .*\)sudo \(.*\)`$/\1\2/p' "$1.out")" >/dev/null 2>&1 || true
}

# Runs top on a terminal as step $1, and types $2, without Enter, once there is a report.
press_in_top() {
    # shellcheck disable=SC2016,SC2094
    {
        until grep -q 'q quits' "$1.out"; do
            sleep 0.1
        done
        printf %b "$2"
        until grep -q 'status' "$1.out"; do
            sleep 0.1
        done
    } | SHELL=/bin/sh script --quiet /dev/null --command 'trap : INT; before=$(stty -g)
        npu top --delay 0.1; status=$?
        [ "$(stty -g)" = "$before" ] && echo "status $status, settings kept" || echo "status lost"'
}

# Another user may be unable to reach the checkout.
mkdir -p "$TMPDIR"/public/bin "$TMPDIR"/public/lib
cp "$NPU_BUILD/bin/npu" small.tflite "$TMPDIR"/public/bin
cp "$NPU_BUILD"/lib/libnpu-umd.so.1 "$NPU_BUILD"/lib/libnpu-sim.so.1 "$TMPDIR"/public/lib
chmod -R a+rX "$TMPDIR"/public
PATH=$TMPDIR/public/bin:$PATH
small=$TMPDIR/public/bin/small.tflite
node=/dev/accel/accel0

step no-module as_nobody npu doctor
step no-module-run npu run "$small"

mv "$NPU_VM_FIRMWARE" "$TMPDIR"/good.bin
/usr/sbin/insmod "$NPU_VM_MODULE"
step no-firmware as_nobody npu doctor
step no-firmware-run npu run "$small"

cp "$NPU_BUILD/firmware/npu-other-major.bin" "$NPU_VM_FIRMWARE"
follow_fix no-firmware
step other-firmware as_nobody npu doctor

echo "this is no firmware" >"$NPU_VM_FIRMWARE"
follow_fix other-firmware
step bad-firmware as_nobody npu doctor

cp "$TMPDIR"/good.bin "$NPU_VM_FIRMWARE"
follow_fix bad-firmware
step healthy npu doctor

basename "$(readlink /sys/class/accel/accel0/device)" >/sys/bus/pci/drivers/npu/unbind
step unbound as_nobody npu doctor
follow_fix unbound

chown 0:0 "$node"
chmod 600 "$node"
step no-permission as_nobody npu doctor
step no-permission-run as_nobody npu run "$small" --device auto
chgrp daemon "$node"
chmod 660 "$node"
step not-in-group as_nobody npu doctor
chmod 666 "$node"

step jobs-before cat /sys/class/accel/accel0/device/jobs_completed
step classify npu run "$@" --output results --json
step jobs-after cat /sys/class/accel/accel0/device/jobs_completed
step example "$NPU_BUILD/examples/command_stream"

npu bench "$small" --runs 1000000 &
echo $! >root.pid
setpriv --reuid 65534 --regid 65534 --clear-groups npu bench "$small" --runs 1000000 &
echo $! >nobody.pid
for file in root.pid nobody.pid; do
    until grep -qs 'npu-jobs:.*[1-9]' "/proc/$(cat $file)/fdinfo/"*; do
        sleep 0.1
    done
done
step time-before date +%s.%N
step top-root env TZ=NST3:30 npu top --json --delay 1 --count 2
step time-after date +%s.%N
step top-nobody as_nobody npu top --json
step top-text as_nobody npu top
kill "$(cat root.pid)" "$(cat nobody.pid)"
wait
step top-idle npu top --json --delay 0.1
step top-q press_in_top top-q q
step top-interrupt press_in_top top-interrupt '\003'

npu-vm-ctl inject firmware-trap@1
step crash npu bench "$small"
until cat /sys/class/devcoredump/devcd*/data >crash.bin 2>/dev/null; do
    sleep 0.1
done
step inspect npu inspect crash.bin
step top-crashed npu top --json --delay 0.1
step cancelled cat /sys/class/accel/accel0/device/jobs_cancelled
step after-crash npu bench "$small" --runs 3 --json

# SPDX-License-Identifier: MIT
"""Stock gdb on the host, and the device in a guest."""

import shlex
import time

import numpy as np
import pytest
from gdb_support import (
    BUILD,
    FIRMWARE,
    KERNELS,
    PATIENCE,
    Host,
    assert_shows,
    gdb,
    line,
    model_command,
    scaled,
)

# The driver would wait 0.4 s for a heartbeat, progress or a job, and 1.6 s for a boot.
SCRIPT = """
echo 400 | tee /sys/module/npu/parameters/timeout_ms > /sys/module/npu/parameters/job_timeout_ms
npu-vm-ctl plug npu1 gdb=0 || echo refused
{run}
echo 1 > /sys/class/accel/accel0/device/reset
{run}
"""


@pytest.mark.parametrize("qemu", [[], ["--qemu", "stock"]], ids=["built-in", "stock"])
def test_the_driver_waits_for_gdb_and_the_guest_cannot_ask_for_it(tmp_path, qemu):
    script = SCRIPT.format(run=shlex.join(map(str, model_command(tmp_path))))
    options = ["--timeout", str(PATIENCE), "--root", "--ro", KERNELS, "--npu", "gdb=0", *qemu]
    with Host([BUILD / "bin/npu-vm", *options, "--", "sh", "-ec", script], tmp_path) as host:
        attach = host.attach_command()
        time.sleep(1)
        text = gdb(
            FIRMWARE,
            *(f"add-symbol-file {KERNELS}", attach, "tbreak Dispatcher::run_front_job", "continue"),
            *(f"tbreak {line('store')} if i == 2", "continue", "print value", "shell sleep 2"),
            *("tbreak Dispatcher::hello", "continue", "shell sleep 2.5"),
            *("maintenance flush register-cache", "frame", "continue"),
        )
        ending = host.finish()
    assert_shows(
        text,
        r'"control core" hit .*run_front_job',
        r'"kernel core 0" hit .* scale ',
        r"\$1 = 6\n",
        r'"control core" hit .*hello',
        r"#0 .*Dispatcher::hello",
        "Remote connection closed" if qemu else "exited normally",
    )
    assert_shows(ending.text, "gdb= opens a port on the host", "refused")
    assert ending.text.count("ran on /dev/accel/accel0") == 2
    np.testing.assert_array_equal(ending.output, scaled())

# SPDX-License-Identifier: MIT
"""Stock gdb on the firmware, in process."""

import numpy as np
from gdb_support import FIRMWARE, KERNELS, assert_shows, debug, scaled


def test_one_session_follows_a_job_from_the_scheduler_into_a_kernel(tmp_path):
    text, ending = debug(
        tmp_path,
        *(f"add-symbol-file {KERNELS}", "tbreak Dispatcher::submit", "continue"),
        *("tbreak Scheduler::begin_turn", "continue", "backtrace", "print levels_[1].count"),
        *("finish", "print ((npu_shared *)0x80000000)->log", "print/x $mie"),
        *("tbreak affine", "continue", "continue"),
        symbols=FIRMWARE,
    )
    assert_shows(
        text,
        r"#0 .*Scheduler::begin_turn .*firmware/scheduler.cpp:\d+",
        r"#1 .*Dispatcher::schedule ",
        r"#2 .*firmware_main ",
        r"\$1 = 1\n",
        r"Value returned is \$2 = 0\n",
        r'\$3 = "npu firmware ',
        r"\$4 = 0x880\n",
        r'"kernel core 0" hit Temporary breakpoint 3, affine \(value=0, scale=2.5\)',
        "exited normally",
    )
    np.testing.assert_array_equal(ending.output, scaled())


def test_kill_ends_the_session_and_not_the_host(tmp_path):
    _, ending = debug(tmp_path, "break Dispatcher::submit", "continue", "kill", symbols=FIRMWARE)
    np.testing.assert_array_equal(ending.output, scaled())

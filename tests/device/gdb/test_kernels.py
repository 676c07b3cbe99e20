# SPDX-License-Identifier: MIT
"""Stock gdb on kernels, in process."""

import numpy as np
import pytest
from gdb_support import KERNELS, assert_shows, debug, gdb, in_process, line, scaled

EXITED = r"exited normally"


def undisturbed(folder, **model):
    with in_process(folder, settings="", **model) as host:
        ending = host.finish()
    return ending.output.tolist(), ending.cycles


def test_stepping_through_a_kernel_changes_neither_its_result_nor_its_cycles(tmp_path):
    text, ending = debug(
        tmp_path,
        *("info threads", f"break {line('call')} if i == 3", "continue", "delete"),
        *("info args", "info locals", "step", "backtrace", "next", "print product"),
        *("finish", "print $fa0", "next", "next", "print y[3]", "finish", "info threads"),
        "continue",
    )
    assert_shows(
        text,
        r'\* 1 .*"control core"',
        *(rf'"kernel core {core}" \(idle\)' for core in range(4)),
        rf'Thread 2 "kernel core 0" hit Breakpoint 1, scale .*{line("call")}',
        "n = 256\nn_start = 0\nalpha = 2.5\n",
        "i = 3\ndone = 3\n",
        rf"#0  affine \(value=3, scale=2.5\) at .*{line('in affine')}",
        rf"#1 .* in scale .*{line('call')}",
        r"\$1 = 7.5\n",
        r"Value returned is \$2 = 8.5\n\$3 = 8.5\n",
        "// store",
        r"\$4 = 8.5\n",
        r'"kernel core 0" \(idle\).*\n.*"kernel core 1" \(running\) +scale',
        EXITED,
    )
    np.testing.assert_array_equal(ending.output, scaled())
    assert ending.cycles == undisturbed(tmp_path)[1]


def test_each_core_is_a_thread_with_a_stack_of_its_own(tmp_path):
    stops = ["continue"] * 4
    text, _ = debug(tmp_path, f"break {line('last')}", *stops, "continue")
    assert_shows(
        text,
        *(rf'"kernel core {core}" hit .* n_start={256 * core},' for core in range(4)),
        EXITED,
    )


def test_what_gdb_writes_to_sram_and_to_a_stack_shows_in_the_output(tmp_path):
    _, ending = debug(
        tmp_path,
        *(f"break {line('first')} thread 3", "continue", "set var alpha = 1"),
        *("set $x = x", "thread 1", "set var $x[2] = -7", "delete", "continue"),
    )
    expected = scaled()
    expected[256:512] = np.arange(256, 512) + 1
    expected[258] = -6
    np.testing.assert_array_equal(ending.output, expected)


def test_vector_registers_are_read_and_written(tmp_path):
    text, ending = debug(
        tmp_path,
        *("print $v8", "print $ft0", f"break {line('vectors')}", "continue"),
        *("print $v8.f32", "print $vl", "print $vlenb", "set var $v8.f32[1] = 50"),
        *("next", "print $v9.f32", "continue"),
        kernel="twice",
        size=8,
    )
    assert_shows(
        text,
        r"\$1 = <unavailable>\n\$2 = <unavailable>",
        r"= {0, 1, 2, 3, 4, 5, 6, 7, 0 <repeats 24 times>}\n\$4 = 8\n\$5 = 128\n",
        r"= {0, 100, 4, 6, 8, 10, 12, 14, 0 <",
    )
    assert ending.output.tolist() == [0, 100, 4, 6, 8, 10, 12, 14]


def test_watchpoints_find_the_core_that_reads_or_writes(tmp_path):
    text, ending = debug(
        tmp_path,
        *("tbreak scale", "continue", "watch -l y[600]", "rwatch -l x[300]"),
        *("continue", "print n_start + i", "continue", "print n_start + i", "continue"),
    )
    assert_shows(
        text,
        r'"kernel core 1" hit Hardware read watchpoint',
        r"\$1 = 300\n",
        r'"kernel core 2" hit Hardware watchpoint.*\s+Old value = 0\nNew value = 1501\n',
        r"\$2 = 600\n",
        EXITED,
    )
    np.testing.assert_array_equal(ending.output, scaled())


@pytest.mark.parametrize(
    ("place", "hits"),
    [("*at_load", "12 times"), (line("races"), "12 times"), ("*at_call", "4 times")],
    ids=["shared load", "line", "service"],
)
def test_every_core_of_a_race_hits_a_breakpoint_and_the_winner_stays(tmp_path, place, hits):
    model = {"kernel": "race", "size": 8}
    commands = f"break {place}", "ignore 1 100", "continue", "info breakpoints"
    text, ending = debug(tmp_path, *commands, **model)
    assert_shows(text, EXITED, f"already hit {hits}")
    assert (ending.output.tolist(), ending.cycles) == undisturbed(tmp_path, **model)


def test_a_core_that_runs_alone_gets_past_a_barrier(tmp_path):
    model = {"kernel": "race", "size": 8}
    text, ending = debug(
        tmp_path,
        *("tbreak *at_barrier", "continue", "set scheduler-locking on", "stepi"),
        *("print $pc - (long)at_barrier", "continue"),
        **model,
    )
    assert_shows(text, r"\$1 = .* 0x4\n", EXITED)
    assert (ending.output.tolist(), ending.cycles) == undisturbed(tmp_path, **model)


@pytest.mark.parametrize(
    ("how", "comment", "signal"),
    [
        (0, "wild store", "SIGSEGV"),
        (1, "misaligned load", "SIGBUS"),
        (2, "illegal instruction", "SIGILL"),
        (3, "failed assertion", "SIGABRT"),
        (4, "endless loop", "SIGXCPU"),
    ],
)
def test_a_failure_stops_at_its_line_and_then_fails_the_job(tmp_path, how, comment, signal):
    # One core spends the budget sooner than four.
    model = {"kernel": "fail", "how": how, "size": 1 if signal == "SIGXCPU" else 1024}
    text, ending = debug(tmp_path, "continue", "backtrace", "continue", **model)
    assert_shows(
        text,
        "Kernel core 0 fails the job: ",
        f'"kernel core 0" received signal {signal}',
        rf"#\d .*go_wrong \(how={how}, .*{line(comment)}\n#\d .* in fail .*{line('goes wrong')}",
        EXITED,
    )
    assert text.count("received signal") == 1
    assert ending.status != 0
    assert line(comment) in ending.text


def test_ctrl_c_finds_a_kernel_that_does_not_end(tmp_path):
    commands = "tbreak go_wrong", "continue", "shell (sleep 0.2; kill -INT $PPID) &", "continue"
    with in_process(tmp_path, kernel="fail", how=4) as host:
        text = gdb(KERNELS, host.attach_command(), *commands, "backtrace")
    assert_shows(text, '"kernel core 0" received signal SIGINT', f"#0 .*{line('endless loop')}")


def test_the_checking_mode_stops_at_a_race(tmp_path):
    text, _ = debug(tmp_path, "continue", settings="gdb=0,check=on", kernel="race", size=8)
    assert_shows(text, "fails the job: race with core", "SIGABRT", r"in race \(")


def test_the_watchdog_waits_and_the_job_ends_after_a_detach(tmp_path):
    with in_process(tmp_path) as host:
        attach = host.attach_command()
        # The watchdog would give up after 2 s.
        first = gdb(KERNELS, attach, "break affine", "continue", "shell sleep 3", "detach")
        ending = host.finish()
    assert_shows(first, "hit Breakpoint 1, affine", "detached")
    np.testing.assert_array_equal(ending.output, scaled())

/* SPDX-License-Identifier: MIT */

    .text
    .globl _start
_start:
    la sp, stack_top
    la t0, trap_vector
    csrw mtvec, t0
    tail firmware_main

/* No trap is expected and none returns, so the handler starts on a fresh stack. */
    .balign 4
trap_vector:
    csrw mtvec, zero    /* a trap in the handler halts the core instead of looping */
    la sp, stack_top
    csrr a0, mcause
    csrr a1, mepc
    csrr a2, mtval
    tail firmware_trap

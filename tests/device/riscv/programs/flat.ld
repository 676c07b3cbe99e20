/* SPDX-License-Identifier: MIT */
/* A kernel's rom, which starts with its entry point and ends with the size of its code. */
SECTIONS {
    .text 0x20000000 : { *(.text.entry) *(.text*) }
    .rodata : { *(.rodata* .srodata*) . = ALIGN(4); LONG(SIZEOF(.text)) }
    /DISCARD/ : { *(.eh_frame) }
}

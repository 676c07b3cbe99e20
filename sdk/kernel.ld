/* SPDX-License-Identifier: MIT */
/*
 * The layout of a file of kernels. The command line defines __npu_place, and the names of the
 * runtime's objects end in .npu-runtime.o.
 */

/* As in hw/kernel_core.h. */
__npu_rom_size = 0x20000;
__npu_rom = 0x20000000 + __npu_place * __npu_rom_size;
__npu_local = 0x02000000;
__npu_local_end = __npu_local + 0x8000;

SECTIONS
{
    .library __npu_rom : {
        *.npu-runtime.o(.text .text.*)
        . = ALIGN(ALIGNOF(.text));
    }
    .text : { *(.text .text.*) }
    .rodata : { *(.rodata .rodata.* .srodata .srodata.* .data.rel.ro .data.rel.ro.*) }
    __npu_rom_end = .;

    /* The variables are at the top, so that a stack that overflows leaves local memory. */
    __npu_variables = (__npu_local_end - ALIGN(SIZEOF(.data), ALIGNOF(.bss)) - SIZEOF(.bss))
                      & ~(MAX(16, MAX(ALIGNOF(.data), ALIGNOF(.bss))) - 1);
    . = __npu_variables;
    .data : { *(.data .data.* .sdata .sdata.*) }
    .bss : { *(.bss .bss.* .sbss .sbss.* COMMON) }

    .npu.kernels 0 (INFO) : { KEEP(*(.npu.kernels)) }

    .debug_abbrev 0 : { *(.debug_abbrev) }
    .debug_aranges 0 : { *(.debug_aranges) }
    .debug_frame 0 : { *(.debug_frame) }
    .debug_info 0 : { *(.debug_info) }
    .debug_line 0 : { *(.debug_line) }
    .debug_loc 0 : { *(.debug_loc) }
    .debug_macinfo 0 : { *(.debug_macinfo) }
    .debug_ranges 0 : { *(.debug_ranges) }
    .debug_str 0 : { *(.debug_str) }
    /* It tells a disassembler that there are vector instructions. */
    .riscv.attributes 0 : { *(.riscv.attributes) }
    .symtab 0 : { *(.symtab) }
    .strtab 0 : { *(.strtab) }
    .shstrtab 0 : { *(.shstrtab) }

    .unsupported : { KEEP(*(.init_array* .fini_array*)) *(.tdata* .tbss*) }
    /DISCARD/ : { *(.comment .eh_frame .note.* .debug_*) }
}

ASSERT(__npu_rom_end - __npu_rom <= __npu_rom_size,
       "the code and constants take more than 128 KiB; split the file, or pass tables as operands")
ASSERT(SIZEOF(.data) + SIZEOF(.bss) <= 0x8000 && __npu_variables >= __npu_local + 4096,
       "the variables take more than 28 KiB of a core's local memory; use a scratch operand")
ASSERT(SIZEOF(.unsupported) == 0,
       "kernels have no constructors, destructors or thread-local variables")

/* SPDX-License-Identifier: MIT */
/* Preprocessed with the macros of <hw/core.h>. */

ENTRY(_start)

MEMORY {
    ram : ORIGIN = NPU_CORE_RAM_BASE, LENGTH = NPU_CORE_RAM_SIZE
}

PHDRS {
    code PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
}

SECTIONS {
    .text : {
        KEEP(*(.header))
        *(.text .text.*)
        *(.rodata .rodata.* .srodata .srodata.*)
        /* No gap opens before .data, so the sizes add up to the file's. */
        . = ALIGN(16);
    } > ram :code

    .data : { *(.data .data.* .sdata .sdata.*) } > ram :data
    image_size = SIZEOF(.text) + SIZEOF(.data);

    /* The boot hardware zeroes what lies past the image. */
    .bss (NOLOAD) : {
        *(.bss .bss.* .sbss .sbss.*)
        . = ALIGN(16) + 4K;
        stack_top = .;
    } > ram :data
    memory_size = stack_top - ORIGIN(ram);

    .init_array : { *(.init_array .init_array.*) } > ram
    ASSERT(SIZEOF(.init_array) == 0, "Nothing runs global constructors: use constinit.")

    /DISCARD/ : { *(.eh_frame) }
}

# SPDX-License-Identifier: MIT
# What kernels are built with. It finds the headers of ../include by that path, so the installed
# copy and the one inside `npu` are laid out as the checkout is.

include(kernels.cmake)

file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" *.c *.cfg *.h *.ld)
list(APPEND files
    include/hw/block_format.h include/hw/commands.h include/hw/kernel_core.h include/hw/types.h
    include/npu/kernel.h)
set(NPU_SDK_FILES ${files} PARENT_SCOPE)

# `npu` only carries the sources, so it builds without clang.
if(library IN_LIST NPU_PARTS)
    _npu_add_kernel_runtime(-Wextra -Wshadow $<$<BOOL:${NPU_WERROR}>:-Werror>)
endif()

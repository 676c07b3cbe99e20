# SPDX-License-Identifier: MIT
# Checks NPU_PARTS, and spells it out if it is empty.

set(all_parts firmware library tools vm examples python plugins driver)
if(NOT NPU_PARTS)
    set(NPU_PARTS ${all_parts})
    if(CMAKE_CROSSCOMPILING)
        # The cache has these frameworks for the build machine.
        list(REMOVE_ITEM NPU_PARTS python plugins)
    endif()
    return()
endif()

set(NPU_BUILD_TESTS OFF)
foreach(part IN LISTS NPU_PARTS)
    if(NOT part IN_LIST all_parts)
        list(JOIN all_parts ", " known)
        message(FATAL_ERROR "NPU_PARTS has '${part}', which is none of ${known}")
    endif()
endforeach()
if(vm IN_LIST NPU_PARTS AND NOT library IN_LIST NPU_PARTS)
    message(FATAL_ERROR "NPU_PARTS has vm, which needs library too")
endif()
if(python IN_LIST NPU_PARTS AND NOT (library IN_LIST NPU_PARTS AND tools IN_LIST NPU_PARTS))
    message(FATAL_ERROR "NPU_PARTS has python, which needs library and tools too")
endif()

# SPDX-License-Identifier: MIT
# What the plug-ins tell the npu_stack package, whether or not that is being built.

add_custom_target(npu-python)

option(NPU_WHEEL_FETCH "Under pip, fetch the headers of Highway and of the frameworks" ON)
set(NPU_LATER_PYTHON "" CACHE PATH
    "Under pip and Python 3.11, a later Python's include/, for a wheel that suits that one too")

if(SKBUILD AND NPU_WHEEL_FETCH)
    find_program(NPU_PYTHON python3 HINTS /usr/bin REQUIRED)
    execute_process(COMMAND "${CMAKE_COMMAND}" -E env "PYTHONPATH=${PROJECT_SOURCE_DIR}/tools"
        "${NPU_PYTHON}" -m dev.targets "${NPU_SETUP_CACHE}" wheel-parts RESULT_VARIABLE failed)
    if(failed)
        message(FATAL_ERROR "The headers that the tuned engines and the plug-ins need cannot be "
            "fetched. On Debian 12 or 13, run ./dev deps first. To build without them, give pip "
            "--config-settings=cmake.define.NPU_WHEEL_FETCH=OFF")
    endif()
endif()
if(SKBUILD AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    add_library(npu-older-symbols STATIC "${PROJECT_SOURCE_DIR}/packaging/wheel/older_symbols.c")
    link_libraries(npu-older-symbols)
endif()

# npu_left_out(WHAT REMEDY). pip hides a build's output, so the terminal is told as well.
function(npu_left_out what remedy)
    set(text "npu-stack is built without ${what}; ${remedy}")
    if(SKBUILD)
        message(WARNING "${text}")
        execute_process(COMMAND sh -c [[printf '\n%s\n' "$0" > /dev/tty]] "${text}" ERROR_QUIET)
    else()
        message(STATUS "${text}")
    endif()
endfunction()

# npu_python_library(TARGET): the package carries this library in lib/, beside libnpu-umd.
function(npu_python_library target)
    add_dependencies(npu-python ${target})
    if(SKBUILD)
        set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
        install(TARGETS ${target} LIBRARY DESTINATION npu_stack/lib NAMELINK_SKIP)
    endif()
endfunction()

# SPDX-License-Identifier: MIT
# What the plug-ins tell the npu_stack package, whether or not that is being built.

add_custom_target(npu-python)

# npu_python_library(TARGET): the package carries this library in lib/, beside libnpu-umd.
function(npu_python_library target)
    add_dependencies(npu-python ${target})
    if(SKBUILD)
        set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
        install(TARGETS ${target} LIBRARY DESTINATION npu_stack/lib NAMELINK_SKIP)
    endif()
endfunction()

# SPDX-License-Identifier: MIT
# The PyTorch device. PyTorch's C++ interface changes with each minor version, so the package also
# carries these sources, and `python -m npu_stack.torch.build` compiles them for any other.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB headers CONFIGURE_DEPENDS *.hpp)
if(SKBUILD)
    install(FILES _npu_stack_torch.py DESTINATION .)
    install(FILES ${sources} ${headers} DESTINATION npu_stack/lib/torch-source)
    install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/npu" DESTINATION npu_stack/lib/torch-source)
    install(DIRECTORY ../kit DESTINATION npu_stack/lib/torch-source/plugins)
else()
    file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/python")
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/_npu_stack_torch.py"
        "${PROJECT_BINARY_DIR}/python/_npu_stack_torch.py" SYMBOLIC)
    set(copy "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/torch-source")
    file(REMOVE_RECURSE "${copy}")
    file(MAKE_DIRECTORY "${copy}/plugins")
    file(CREATE_LINK "${PROJECT_SOURCE_DIR}/plugins/kit" "${copy}/plugins/kit" SYMBOLIC)
    foreach(entry IN LISTS sources headers ITEMS "${PROJECT_SOURCE_DIR}/include/npu")
        cmake_path(GET entry FILENAME name)
        file(CREATE_LINK "${entry}" "${copy}/${name}" SYMBOLIC)
    endforeach()
endif()

set(NPU_TORCH "" CACHE PATH "The torch package's folder, in place of the cache's")
set(package "${NPU_TORCH}")
if(NOT package)
    file(GLOB package CONFIGURE_DEPENDS
        "${NPU_SETUP_CACHE}/python-torch/lib/python3*/site-packages/torch")
endif()
if(NOT package)
    npu_left_out("the PyTorch device" "python -m npu_stack.torch.build compiles it for your torch")
    return()
endif()
file(STRINGS "${package}/version.py" version REGEX "^__version__")
string(REGEX MATCH "[0-9]+\\.[0-9]+" version "${version}")

add_library(npu-torch MODULE ${sources})
set_target_properties(npu-torch PROPERTIES OUTPUT_NAME npu-torch-${version})
target_include_directories(npu-torch SYSTEM PRIVATE
    "${package}/include" "${package}/include/kineto")
# It is loaded only into a process that has imported torch, which has these libraries already.
target_link_libraries(npu-torch PRIVATE npu::umd
    "${package}/lib/libc10.so" "${package}/lib/libtorch_cpu.so")
npu_python_library(npu-torch)

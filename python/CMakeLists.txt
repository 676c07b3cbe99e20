# SPDX-License-Identifier: MIT
# The npu_stack package: in build/python, or under scikit-build-core in a wheel.

if(NOT SKBUILD AND NOT Python_EXECUTABLE)
    set(Python_EXECUTABLE "${NPU_SETUP_CACHE}/python-build/bin/python")
    if(NOT EXISTS "${Python_EXECUTABLE}")
        message(STATUS "Leaving out npu_stack: run ./dev build --all, or set Python_EXECUTABLE "
                       "to a Python that has nanobind")
        return()
    endif()
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(sources native/compiler.cpp native/kernels.cpp native/kit.cpp native/runtime.cpp
    native/without_gil.cpp)
# A domain of our own keeps our types apart from those of a framework that also uses nanobind.
nanobind_add_module(npu-python-native NB_SUPPRESS_WARNINGS NB_DOMAIN npu_stack ${sources})
target_compile_options(nanobind-static PRIVATE -w)
target_link_libraries(npu-python-native PRIVATE npu::umd)
set(package "${CMAKE_CURRENT_BINARY_DIR}/npu_stack")
set_target_properties(npu-python-native PROPERTIES
    OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY "${package}" INSTALL_RPATH "$ORIGIN/lib")
add_dependencies(npu-python npu-python-native)
npu_python_library(npu-umd)
npu_python_library(npu-sim)

# nanobind has a stable ABI only from 3.12 on. Python 3.11 prefers the module with its own suffix.
if(SKBUILD AND NPU_LATER_PYTHON)
    file(GLOB later "${NPU_LATER_PYTHON}/python3.*")
    add_library(npu-python-stable MODULE ${sources} "${NB_DIR}/src/nb_combined.cpp")
    target_include_directories(npu-python-stable SYSTEM PRIVATE
        ${later} "${NPU_LATER_PYTHON}" "${NB_DIR}/include" "${NB_DIR}/ext/robin_map/include")
    target_compile_definitions(npu-python-stable PRIVATE
        Py_LIMITED_API=0x030C0000 NB_DOMAIN=npu_stack NB_COMPACT_ASSERTIONS)
    target_compile_options(npu-python-stable PRIVATE -w -fno-strict-aliasing)
    target_link_libraries(npu-python-stable PRIVATE npu::umd)
    set_target_properties(npu-python-stable PROPERTIES
        PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so INSTALL_RPATH "$ORIGIN/lib")
    add_dependencies(npu-python npu-python-stable)
    install(TARGETS npu-python-stable DESTINATION npu_stack)
endif()

if(SKBUILD)
    add_dependencies(npu-python npu)
    set_target_properties(npu PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
    install(TARGETS npu-python-native DESTINATION npu_stack)
    install(TARGETS npu DESTINATION npu_stack/bin)
    install(FILES "${PROJECT_BINARY_DIR}/firmware/npu.elf" DESTINATION npu_stack/firmware)
    install(PROGRAMS npu DESTINATION "${SKBUILD_SCRIPTS_DIR}")
    return()
endif()

# The build tree's package links to the sources, so a change to them needs no build.
file(GLOB old_links "${package}/*")
foreach(link IN LISTS old_links)
    if(IS_SYMLINK "${link}")
        file(REMOVE "${link}")
    endif()
endforeach()
file(MAKE_DIRECTORY "${package}")
file(GLOB entries CONFIGURE_DEPENDS npu_stack/*)
list(FILTER entries EXCLUDE REGEX "/__pycache__$")
foreach(entry IN LISTS entries ITEMS "${PROJECT_BINARY_DIR}/bin" "${PROJECT_BINARY_DIR}/lib")
    cmake_path(GET entry FILENAME name)
    file(CREATE_LINK "${entry}" "${package}/${name}" SYMBOLIC)
endforeach()

set(pyproject "${PROJECT_SOURCE_DIR}/pyproject.toml")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${pyproject}" describe.py)
execute_process(COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/describe.py"
    "${pyproject}" ${PROJECT_VERSION} "${CMAKE_CURRENT_BINARY_DIR}" COMMAND_ERROR_IS_FATAL ANY)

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

# A domain of our own keeps our types apart from those of a framework that also uses nanobind.
nanobind_add_module(npu-python-native NB_SUPPRESS_WARNINGS NB_DOMAIN npu_stack
    native/compiler.cpp
    native/kit.cpp
    native/runtime.cpp
    native/without_gil.cpp)
target_compile_options(nanobind-static PRIVATE -w)
target_link_libraries(npu-python-native PRIVATE npu::umd)
set(package "${CMAKE_CURRENT_BINARY_DIR}/npu_stack")
set_target_properties(npu-python-native PROPERTIES
    OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY "${package}" INSTALL_RPATH "$ORIGIN/lib")
add_dependencies(npu-python npu-python-native)
npu_python_library(npu-umd)
npu_python_library(npu-sim)

if(SKBUILD)
    add_dependencies(npu-python npu)
    set_target_properties(npu PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
    install(TARGETS npu-python-native DESTINATION npu_stack)
    install(TARGETS npu DESTINATION npu_stack/bin)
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

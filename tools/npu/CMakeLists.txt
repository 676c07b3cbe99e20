# SPDX-License-Identifier: MIT
# The npu command. It uses the library's public interface only.

find_package(CLI11 REQUIRED)
find_package(JPEG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
# Static if possible, since each shared library adds to the start-up time in an emulated guest.
find_library(NPU_YAML_LIBRARY NAMES libyaml-cpp.a yaml-cpp REQUIRED)

# Inputs and results as files, which the ExecuTorch runner shares.
add_library(npu-files STATIC
    classes.cpp
    inputs.cpp
    io/files.cpp
    io/jpeg.cpp
    io/labels.cpp
    io/npy.cpp
    io/picture.cpp
    io/png.cpp
    io/resize.cpp
    io/samples.cpp
    io/stb.cpp
    io/text.cpp
    io/truth.cpp
    tensors.cpp)
target_include_directories(npu-files SYSTEM PUBLIC "${STB_INCLUDE_DIR}")
target_link_libraries(npu-files PUBLIC npu::umd fmt::fmt PRIVATE JPEG::JPEG)

add_executable(npu
    commands/bench.cpp
    commands/compile.cpp
    commands/doctor.cpp
    commands/info.cpp
    commands/inspect.cpp
    commands/ops.cpp
    commands/profile.cpp
    commands/run.cpp
    commands/top.cpp
    compile/c_source.cpp
    compile/config.cpp
    compile/settings.cpp
    compile/tables.cpp
    json.cpp
    main.cpp
    profile/charts.cpp
    profile/html.cpp
    profile/report.cpp
    profile/sweep.cpp
    profile/tables.cpp
    profile/trace.cpp
    progress.cpp
    quit_key.cpp
    results/detections.cpp
    results/draw.cpp
    results/mask.cpp
    results/reader.cpp
    session.cpp
    usage.cpp)
target_link_libraries(npu PRIVATE
    npu-files CLI11::CLI11 nlohmann_json::nlohmann_json "${NPU_YAML_LIBRARY}")

# These are mostly templates that run once, and take long to optimise.
set_source_files_properties(compile/config.cpp json.cpp main.cpp PROPERTIES COMPILE_OPTIONS -O1)

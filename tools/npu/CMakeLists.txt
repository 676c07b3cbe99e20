# SPDX-License-Identifier: MIT
# The npu command. It uses the library's public interface only.

# Each shared library adds to the start-up time in an emulated guest, and to what a wheel needs.
option(NPU_STATIC_FORMATS "Link the libraries of file formats statically where possible" ON)

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_program(NPU_FLATC flatc REQUIRED)
find_path(NPU_FLATBUFFERS_INCLUDE flatbuffers/flatbuffers.h REQUIRED)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
# Its library is loaded when there is sound to read.
find_path(NPU_SNDFILE_INCLUDE sndfile.h REQUIRED)
find_library(NPU_YAML_LIBRARY NAMES libyaml-cpp.a yaml-cpp REQUIRED)

# Each comes before those that it uses. The last two are under the LGPL, so they stay shared.
foreach(name IN ITEMS gif jpeg turbojpeg png16 webpdemux webp minizip z utf8proc csv exif)
    set(names ${name})
    if(NPU_STATIC_FORMATS AND NOT name MATCHES "csv|exif")
        list(PREPEND names lib${name}.a)
    endif()
    find_library(NPU_LIBRARY_${name}_${NPU_STATIC_FORMATS} NAMES ${names} REQUIRED)
    list(APPEND formats "${NPU_LIBRARY_${name}_${NPU_STATIC_FORMATS}}")
endforeach()

set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
foreach(schema IN ITEMS metadata pte)
    add_custom_command(OUTPUT "${generated}/${schema}_generated.h"
        COMMAND "${NPU_FLATC}" --cpp --scoped-enums -o "${generated}"
            "${CMAKE_CURRENT_SOURCE_DIR}/io/${schema}.fbs"
        DEPENDS io/${schema}.fbs VERBATIM)
endforeach()

# Inputs and results as files, which the ExecuTorch runner shares.
add_library(npu-files STATIC
    "${generated}/metadata_generated.h"
    "${generated}/pte_generated.h"
    classes.cpp
    inputs.cpp
    io/arrays.cpp
    io/class_index.cpp
    io/documents.cpp
    io/files.cpp
    io/labels.cpp
    io/metadata.cpp
    io/npy.cpp
    io/picture.cpp
    io/pictures/bmp.cpp
    io/pictures/gif.cpp
    io/pictures/jpeg.cpp
    io/pictures/png.cpp
    io/pictures/pnm.cpp
    io/pictures/resize.cpp
    io/pictures/webp.cpp
    io/pte.cpp
    io/sample_index.cpp
    io/samples.cpp
    io/sound.cpp
    io/table.cpp
    io/text.cpp
    io/truth.cpp
    io/truth_table.cpp
    io/write.cpp
    io/zip.cpp
    pixels.cpp
    shapes.cpp
    spelling.cpp
    tensors.cpp
    waveform.cpp)
target_include_directories(npu-files SYSTEM PUBLIC "${STB_INCLUDE_DIR}"
    PRIVATE "${generated}" "${NPU_FLATBUFFERS_INCLUDE}" "${NPU_SNDFILE_INCLUDE}")
target_link_libraries(npu-files PUBLIC npu::umd fmt::fmt
    PRIVATE nlohmann_json::nlohmann_json "${NPU_YAML_LIBRARY}" ${formats} ${CMAKE_DL_LIBS})

add_executable(npu
    cc/arguments.cpp
    cc/clang.cpp
    cc/process.cpp
    cc/sdk.cpp
    commands/bench.cpp
    commands/cc.cpp
    commands/compile.cpp
    commands/doctor.cpp
    commands/info.cpp
    commands/inspect.cpp
    commands/ops.cpp
    commands/profile.cpp
    commands/quantize.cpp
    commands/run.cpp
    commands/samples.cpp
    commands/top.cpp
    compile/c_source.cpp
    compile/config.cpp
    compile/settings.cpp
    compile/tables.cpp
    feed.cpp
    help.cpp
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
    results/font.cpp
    results/mask.cpp
    results/reader.cpp
    session.cpp
    stream.cpp
    usage.cpp)
target_link_libraries(npu PRIVATE
    npu-files CLI11::CLI11 nlohmann_json::nlohmann_json "${NPU_YAML_LIBRARY}")

npu_precompile(npu-files npu/npu.hpp tools/npu/error.hpp)
npu_precompile(npu npu/npu.hpp tools/npu/error.hpp)
# This code runs once, and takes long to optimise.
target_compile_options(npu PRIVATE "$<$<NOT:$<CONFIG:Debug>>:-O1>")
set_source_files_properties(io/documents.cpp PROPERTIES
    COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

find_file(NPU_FONT DejaVuSans.ttf REQUIRED NO_CMAKE_FIND_ROOT_PATH
    PATHS /usr/share/fonts PATH_SUFFIXES truetype/dejavu dejavu-sans-fonts TTF
    DOC "The TrueType font that is built into npu, for --draw")
set_source_files_properties(results/font.cpp PROPERTIES
    COMPILE_DEFINITIONS "NPU_FONT=\"${NPU_FONT}\"" OBJECT_DEPENDS "${NPU_FONT}")

# npu carries the SDK's sources, since a wheel has nothing else of it.
set(sdk_assembly "")
foreach(name IN LISTS NPU_SDK_FILES)
    string(APPEND sdk_assembly
        ".asciz \"${name}\"\n.incbin \"${PROJECT_SOURCE_DIR}/${name}\"\n.byte 0\n")
endforeach()
file(CONFIGURE OUTPUT "${generated}/sdk_files.s" CONTENT "@sdk_assembly@" @ONLY)
list(TRANSFORM NPU_SDK_FILES PREPEND "${PROJECT_SOURCE_DIR}/" OUTPUT_VARIABLE sdk_paths)
set_source_files_properties(cc/sdk.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
    COMPILE_DEFINITIONS "NPU_SDK_ASSEMBLY=\"${generated}/sdk_files.s\""
    OBJECT_DEPENDS "${generated}/sdk_files.s;${sdk_paths}")

# SPDX-License-Identifier: MIT
# Builds an unchanged llama.cpp, from SOURCE, in a fraction of the usual time. Its arithmetic is
# fully optimised, since that is what the NPU is compared with. The rest mostly runs once.
cmake_minimum_required(VERSION 3.25)
project(llama-for-npu C CXX)

set(CMAKE_BUILD_TYPE Release)
set(CMAKE_C_FLAGS_RELEASE "-DNDEBUG -w")
set(CMAKE_CXX_FLAGS_RELEASE "-DNDEBUG -w")
# A build tree's own search path ends in an empty entry, which means the current folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
add_subdirectory("${SOURCE}" llama EXCLUDE_FROM_ALL)

target_compile_options(ggml-cpu PRIVATE -O3)
target_compile_options(ggml-base PRIVATE -O1)

# Most of the time would go on parsing the same headers, so many files become one. Those that are
# left `apart` clash with another's private names or headers.
function(join target apart)
    get_target_property(folder ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}")
        cmake_path(GET source PARENT_PATH parent)
        cmake_path(GET parent FILENAME group)
        if(source MATCHES "/(${apart})\\.cpp$")
            set(group "${group}_apart")
        endif()
        if(source MATCHES "\\.cpp$")
            set_source_files_properties("${source}" TARGET_DIRECTORY ${target}
                PROPERTIES UNITY_GROUP ${group} SKIP_UNITY_BUILD_INCLUSION OFF)
        endif()
    endforeach()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

join(llama "glm5-next|llama-kv-cache-dsv4|modern-bert")
join(llama-common "chat-tts-norm|json")
join(mtmd "mtmd-helper.*")
foreach(target IN ITEMS server-context llama-server-impl llama-cli-impl)
    join(${target} "")
endforeach()

foreach(program IN ITEMS llama-completion llama-perplexity)
    target_sources(${program} PRIVATE flush_log.cpp)
endforeach()

# llama.cpp's own rule for this comes with all its other tests.
add_executable(test-backend-ops "${SOURCE}/tests/test-backend-ops.cpp")
target_link_libraries(test-backend-ops PRIVATE ggml)
target_compile_options(test-backend-ops PRIVATE -O1)

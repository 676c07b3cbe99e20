# SPDX-License-Identifier: MIT
# npu-ggml-backend, which builds the backend for the user's own ggml. It needs none of ours.

if(SKBUILD)
    set(interpreter python)
    set(source_folder source)
    set(library_folder lib)
    install(PROGRAMS "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/npu-ggml-backend"
        DESTINATION "${SKBUILD_SCRIPTS_DIR}")
    foreach(folder IN ITEMS include/hw include/npu plugins/ggml plugins/kit)
        install(DIRECTORY "${PROJECT_SOURCE_DIR}/${folder}/" DESTINATION npu_stack/source/${folder}
            FILES_MATCHING REGEX "\\.(h|hpp|cpp|py)$" PATTERN __pycache__ EXCLUDE)
    endforeach()
else()
    set(interpreter "${NPU_PYTHON}")
    set(source_folder "${PROJECT_SOURCE_DIR}")
    set(library_folder "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
endif()
configure_file(npu-ggml-backend.in "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/npu-ggml-backend" @ONLY
    FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

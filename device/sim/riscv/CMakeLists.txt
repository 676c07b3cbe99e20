# SPDX-License-Identifier: MIT
add_library(npu-sim-riscv STATIC
    code.cpp
    compressed.cpp
    csr.cpp
    decode.cpp
    floats.cpp
    hart.cpp
    memory.cpp
    vector/arithmetic.cpp
    vector/handlers.cpp
    vector/instruction.cpp
    vector/masks.cpp
    vector/permutations.cpp
    vector/transfers.cpp)
# Nothing reads errno or the host's exception flags.
target_compile_options(npu-sim-riscv PRIVATE -fno-math-errno -fno-trapping-math)
if(NPU_SANITIZE)
    target_compile_definitions(npu-sim-riscv PRIVATE NPU_SANITIZED)
endif()
target_precompile_headers(npu-sim-riscv PRIVATE <algorithm> <cmath> <deque> <memory> <vector>)

# The fast path is built for the same instruction sets as engines/simd, and in the same way.
if(NOT TARGET npu-sim-engines)
    message(FATAL_ERROR "engines/ must come first")
endif()
foreach(name IN ITEMS narrow avx512)
    if(TARGET npu-sim-${name})
        add_library(npu-sim-riscv-${name} OBJECT simd/handlers.cpp)
        foreach(property IN ITEMS COMPILE_DEFINITIONS COMPILE_OPTIONS)
            get_target_property(value npu-sim-${name} ${property})
            set_target_properties(npu-sim-riscv-${name} PROPERTIES ${property} "${value}")
        endforeach()
        target_include_directories(npu-sim-riscv-${name} SYSTEM PRIVATE "${NPU_HIGHWAY_INCLUDE}")
        target_sources(npu-sim-riscv PRIVATE $<TARGET_OBJECTS:npu-sim-riscv-${name}>)
        string(TOUPPER NPU_HAS_${name} macro)
        set_property(SOURCE vector/handlers.cpp APPEND PROPERTY COMPILE_DEFINITIONS ${macro})
    endif()
endforeach()

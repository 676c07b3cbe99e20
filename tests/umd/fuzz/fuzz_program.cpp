// SPDX-License-Identifier: MIT
// Any bytes, read as a program and used as the runtime would use it.
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "tests/umd/fuzz/fuzz_support.hpp"
#include "umd/compiler/compile.hpp"
#include "umd/import/import.hpp"
#include "umd/program/container.hpp"
#include "umd/program/disassemble.hpp"
#include "umd/program/host_step.hpp"
#include "umd/recipe/recipe.hpp"

namespace {

using namespace npu::umd;

// A checksum stops accidents, not a file made on purpose, so the fuzzer is let past it.
SharedBytes with_right_checksum(const std::uint8_t* data, std::size_t size) {
    constexpr std::size_t kChecksum = 16;
    constexpr std::size_t kCovered = 24;
    std::vector<std::uint8_t> bytes(data, data + size);
    if (size > kCovered) {
        const std::uint64_t checksum = XXH3_64bits(data + kCovered, size - kCovered);
        std::memcpy(&bytes[kChecksum], &checksum, sizeof checksum);
    }
    return copy_of(bytes.data(), size);
}

void use(const Program& program) {
    disassemble(program.stream.bytes, program.layers);
    std::vector<std::uint64_t> sizes{0, program.scratch_bytes};
    for (const TensorInfo& tensor : program.tensors) {
        sizes.push_back(tensor.byte_size());
    }
    std::vector<std::vector<std::byte>> memory;
    for (const std::uint64_t size : sizes) {
        if (size > 1 << 16) {
            return;
        }
        memory.emplace_back(size, std::byte{0x3f});
    }
    for (std::size_t i = 0; i < program.tensors.size(); ++i) {
        reset_state(program.tensors[i], memory[kFirstTensorRegion + i]);
    }
    const std::vector<std::span<std::byte>> regions(memory.begin(), memory.end());
    for (const HostStep& step : program.host_steps) {
        run_host_step(step, regions);
    }
}

}  // namespace

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

// The seeds are models. The first mutation of one is its program, less most of the stream and the
// constants, which the reader does not look into, or else the recipe that a range of shapes is
// stored as.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
    try {
        Program program = compile(import_model(copy_of(data, size)), {});
        program.stream.bytes =
            program.stream.bytes.first(std::min<std::size_t>(program.stream.bytes.size(), 1024));
        program.constants = {};
        const std::vector<std::byte> image =
            seed % 4 != 0 ? write_container(program)
                          : write_container(
                                write_recipe(Recipe::of(read_model(copy_of(data, size), {}), {})));
        std::memcpy(data, image.data(), std::min(image.size(), room));
        return std::min(image.size(), room);
    } catch (const Error&) {
        return LLVMFuzzerMutate(data, size, room);
    }
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    Program program;
    try {
        auto content = read_container(with_right_checksum(data, size));
        if (const auto* recipe = std::get_if<StoredRecipe>(&content)) {
            check(*read_recipe(*recipe).source);
            return 0;
        }
        program = std::move(std::get<Program>(content));
    } catch (const Error&) {
        return 0;
    }
    use(program);
    return 0;
}

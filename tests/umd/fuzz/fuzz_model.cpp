// SPDX-License-Identifier: MIT
// Any bytes, read as a model: the only way to fail is an Error that blames them.
#include <cstdlib>

#include "tests/umd/fuzz/fuzz_support.hpp"
#include "umd/compiler/compile.hpp"
#include "umd/import/import.hpp"
#include "umd/program/container.hpp"

namespace {

using namespace npu::umd;

// Huge tensors are legal, but would spend the fuzzer's time and memory on their tiles and tables.
bool is_small(const Graph& graph) {
    std::int64_t bytes = 0;
    for (const Tensor& tensor : graph.tensors) {
        bytes += tensor.byte_size();
    }
    return bytes < 1 << 20;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    Program program;
    try {
        const Graph graph = import_model(copy_of(data, size));
        if (!is_small(graph)) {
            return 0;
        }
        program = compile(graph, {kMinSramBytes});
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::Internal) {
            std::abort();
        }
        return 0;
    }
    read_container(SharedBytes::own(write_container(program)));
    return 0;
}

// SPDX-License-Identifier: MIT
// What stands behind the compiler's opaque handles.
#pragma once

#include <npu/npu.h>

#include <string>

#include "umd/api/options.hpp"
#include "umd/common/error.hpp"
#include "umd/graph/builder.hpp"
#include "umd/graph/graph.hpp"
#include "umd/program/program.hpp"
#include "umd/recipe/recipe.hpp"

struct npu_graph {
    npu::umd::Graph graph;
    npu::umd::Builder builder{graph};
};

struct npu_program {
    npu::umd::Program program;
    // Of one that can be specialized.
    std::optional<npu::umd::Recipe> recipe = {};
    npu::umd::Target target = {};
    std::vector<std::string> signatures = {};  // as npu_program_signature() gives them
};

namespace npu::umd {

static_assert(NPU_DTYPE_BOOL == static_cast<int>(DataType::Bool) &&
              NPU_DTYPE_FLOAT32 == static_cast<int>(DataType::Float32));
static_assert(NPU_ROLE_STATE == static_cast<int>(TensorRole::State));
static_assert(NPU_LOCATION_HOST == static_cast<int>(Placement::Host));

// It points into `info`.
npu_tensor to_description(const TensorInfo& info);
AttributeValue to_value(const npu_attribute& attribute);

SharedBytes copy_of(std::span<const std::byte> bytes);
SharedBytes contents_of(const char* path);
// With the means to read the files that the model at `path` names.
Options options_for_file(const char* path, const char* const* options);

// kernels.cpp
std::shared_ptr<const KernelLibrary> read_kernels(const std::string& path);
const std::shared_ptr<const KernelLibrary>& library_of(const npu_kernels* kernels);

// compile.cpp
npu_program compile_graph(Graph graph, const npu_device* device, const Options& options);
// Reads a model and compiles it, unless the cache has a program for the bytes that identify it.
using SourceReader = std::function<std::shared_ptr<const Source>(const ImportOptions&)>;
npu_program compile_model(const std::function<SharedBytes()>& identity, const SourceReader& read,
                          const npu_device* device, const Options& options);
// Compiles a model's file, or reads a program's.
npu_program load_program(const SharedBytes& image, const npu_device* device,
                         const Options& options);
npu_program specialize(const npu_program& general, const Options& options);

// Runs `body`, and puts `path` in front of the message of any Error.
template <typename Body>
auto about_file(const char* path, Body body) {
    try {
        return body();
    } catch (const Error& error) {
        fail(error.kind(), "{}: {}", path, error.what());
    }
}

inline npu_placement to_placement(Placement placement, const std::string& kind,
                                  const std::string& name, const std::string& reason) {
    return {sizeof(npu_placement), static_cast<npu_location>(placement), kind.c_str(), name.c_str(),
            reason.c_str()};
}

}  // namespace npu::umd

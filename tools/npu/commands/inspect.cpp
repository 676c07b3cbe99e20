// SPDX-License-Identifier: MIT
#include "tools/npu/commands/commands.hpp"
#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {
namespace {

void print_tensors(const char* role, const std::vector<Tensor>& tensors) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        const Tensor& tensor = tensors[i];
        fmt::print("{} {} {}", role, i, describe(tensor));
        if (tensor.scales.size() == 1) {
            fmt::print(", scale {}, zero point {}", tensor.scales[0], tensor.zero_points[0]);
        } else if (!tensor.scales.empty()) {
            fmt::print(", quantized along axis {}", tensor.scale_axis);
        }
        if (tensor.counted_by >= 0) {
            fmt::print(", at most: output {} has its extent along axis {}", tensor.counted_by,
                       tensor.counted_axis);
        }
        fmt::print("{}\n", tensor.strides.empty() ? "" : ", strides " + describe(tensor.strides));
    }
}

}  // namespace

int inspect(const std::string& path) {
    const Bytes file = read_file(path);
    if (as_text(file).starts_with("NPUDUMP")) {
        fmt::print("{}", about_file(path, [&] { return describe_crash_dump(file); }));
        return 0;
    }
    if (as_text(file).starts_with("\177ELF")) {
        const Kernels kernels = about_file(path, [&] { return Kernels(file); });
        for (const npu_kernel_info& kernel : kernels.list()) {
            fmt::print("{}{}\n", kernel.name, printable(kernel.declaration));
        }
        return 0;
    }
    const Program program = about_file(path, [&] { return Program(file); });
    for (const std::string& name : program.signatures()) {
        fmt::print("signature '{}'{}\n", printable(name),
                   name == program.signatures()[0] ? ", shown here" : "");
    }
    print_tensors("input", program.inputs());
    print_tensors("output", program.outputs());
    print_tensors("state", program.states());
    fmt::print("{}", program.disassemble());
    return 0;
}

}  // namespace npu::cli

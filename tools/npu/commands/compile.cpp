// SPDX-License-Identifier: MIT
#include <optional>

#include "tools/npu/commands/commands.hpp"
#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {

int compile(const CompileArguments& arguments) {
    const ModelArguments& model = arguments.model;
    std::error_code ignored;
    if (std::filesystem::equivalent(model.path, arguments.output, ignored)) {
        fail<UsageError>("-o {} would replace the model; choose another name", arguments.output);
    }
    std::optional<Device> device;
    if (!model.device.empty()) {
        device.emplace(model.device);
    }
    const Program program(model.path, device ? Target(*device) : Target(), model.options);
    const std::string file = program.save();
    write_file(arguments.output, file);

    std::size_t index = 0;
    for (const Placement& node : program.placement()) {
        fmt::print("{:5}  {:6}  {:20}  {}{}\n", index++,
                   node.location == NPU_LOCATION_DEVICE ? "device" : "host", printable(node.kind),
                   printable(node.name), node.reason.empty() ? "" : ": " + printable(node.reason));
    }
    fmt::print("wrote {}: {} bytes, for {}\n", arguments.output, file.size(),
               device ? device->info().name : "no particular device");
    return 0;
}

}  // namespace npu::cli

// SPDX-License-Identifier: MIT
#include <algorithm>
#include <optional>

#include "tools/npu/commands/commands.hpp"
#include "tools/npu/compile/c_source.hpp"
#include "tools/npu/compile/config.hpp"
#include "tools/npu/compile/settings.hpp"
#include "tools/npu/compile/tables.hpp"
#include "tools/npu/error.hpp"
#include "tools/npu/io/documents.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/session.hpp"

namespace npu::cli {
namespace {

// Merges the flags with their YAML file, if there is one, and fills in the defaults.
CompileArguments resolve(const CompileArguments& flags) {
    CompileArguments arguments = is_yaml_name(flags.model.path) ? read_config(flags) : flags;
    if (arguments.output.empty()) {
        fail<UsageError>("--output is required: give -o FILE, or `output:` in a YAML file");
    }
    protect_sources(arguments.model, arguments.output);
    if (is_same_file(flags.model.path, arguments.output)) {
        fail<UsageError>("{} would replace the YAML file; choose another name", arguments.output);
    }
    if (arguments.emit.empty()) {
        const std::string extension = lower_case_extension(arguments.output);
        arguments.emit =
            extension == ".c" || extension == ".cc" || extension == ".cpp" ? "c" : "npu";
    }
    if (!flags.symbol.empty() && arguments.emit != "c") {
        fail<UsageError>("--symbol names an array in C source; add --emit c");
    }
    if (arguments.symbol.empty()) {
        arguments.symbol = default_symbol(arguments.model.path);
    }
    check_emit(arguments.emit);
    check_symbol(arguments.symbol);
    std::ranges::for_each(arguments.reports, check_report);
    return arguments;
}

void print_tables(const CompileArguments& arguments, const std::vector<Placement>& nodes) {
    const bool lossy = std::ranges::any_of(
        nodes, [](const Placement& node) { return node.footprint.weight_error != 0; });
    const auto asks_for_loss = [](std::string_view option) {
        return (option.starts_with("conv_weights=") || option.starts_with("fc_weights=")) &&
               !option.ends_with("=off");
    };
    if (!lossy && std::ranges::any_of(arguments.model.options, asks_for_loss)) {
        print_message("no weight changed: --conv-weights and --fc-weights apply to float weights");
    }
    print_placement(nodes);
    if (std::ranges::count(arguments.reports, "memory") > 0) {
        print_memory(nodes);
    }
    if (lossy || std::ranges::count(arguments.reports, "weights") > 0) {
        print_weights(nodes);
    }
}

}  // namespace

int compile(const CompileArguments& flags) {
    const CompileArguments arguments = resolve(flags);
    const ModelArguments& model = arguments.model;
    std::optional<Device> device;
    if (!model.device.empty()) {
        device.emplace(model.device);
    } else if (!arguments.target.empty()) {
        device = open_target(arguments.target);
    }
    const Program program = load_program(device ? Target(*device) : Target(), model);
    const bool as_c = arguments.emit == "c";
    const std::string file = as_c ? to_c_source(program, arguments.symbol) : program.save();
    write_file(arguments.output, file);

    // The tables must not end up inside the program.
    if (!is_same_file(arguments.output, "/dev/stdout")) {
        print_tables(arguments, program.placement());
        fmt::print("wrote {}: {} bytes{}, for {}\n", arguments.output, file.size(),
                   as_c ? " of C that defines " + arguments.symbol : "",
                   model.device.empty() ? "no particular device" : device->info().name);
    }
    return 0;
}

}  // namespace npu::cli

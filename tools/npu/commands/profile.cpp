// SPDX-License-Identifier: MIT
#include <algorithm>

#include "tools/npu/compile/settings.hpp"
#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/profile/report.hpp"
#include "tools/npu/session.hpp"

namespace npu::cli {
namespace {

void check_paths(const ProfileArguments& arguments) {
    for (const std::string& path : {arguments.trace, arguments.html}) {
        protect_sources(arguments.model, path);
        for (const std::string& input : arguments.inputs) {
            if (is_same_file(path, input)) {
                fail<UsageError>("{} would replace an input; choose another name", path);
            }
        }
    }
    if (!arguments.html.empty() && arguments.html == arguments.trace) {
        fail<UsageError>("--trace and --html both name {}; choose two files", arguments.html);
    }
}

// Only kernels' modelled figures depend on the inputs, so a run that refuses them may cost only
// this one.
std::optional<double> host_milliseconds(Session session, const ProfileArguments& arguments) {
    const std::vector<Bytes> inputs = profile_inputs(session.inputs(), arguments);
    std::vector<double> times(arguments.runs);
    try {
        session.run(inputs);
        for (double& time : times) {
            time = milliseconds_of([&] { session.run(inputs); });
        }
    } catch (const Error& error) {
        if (error.status() != NPU_ERROR_JOB_FAILED) {
            throw;
        }
        print_message(fmt::format("no host time, since with {} inputs {}",
                                  arguments.inputs.empty() ? "random" : "these",
                                  printable(error.what())));
        return {};
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
}

std::optional<double> host_milliseconds(const Device& device, const ProfileArguments& arguments) {
    if (arguments.runs == 0) {
        return {};
    }
    double sum = 0;
    for (const Program& program : programs_of(device, arguments)) {
        const std::optional<double> part = host_milliseconds(Session(device, program), arguments);
        if (!part) {
            return {};
        }
        sum += *part;
    }
    return sum;
}

}  // namespace

int profile(const ProfileArguments& arguments) {
    check_paths(arguments);
    const auto combinations = parse_sweep(arguments.sweep);
    const Device device =
        arguments.target.empty() ? Device(arguments.model.device) : open_target(arguments.target);
    const ProfileReport report{.model = std::filesystem::path(arguments.model.path).filename(),
                               .device = device.info().name,
                               .profile = Profile(device, arguments),
                               .sweep = sweep(combinations, device.info(), arguments),
                               .host_ms = host_milliseconds(device, arguments)};
    if (!arguments.trace.empty()) {
        write_file(arguments.trace, to_trace(report));
    }
    if (!arguments.html.empty()) {
        write_file(arguments.html, to_html(report));
    }
    // The table must not end up inside either.
    if (is_same_file(arguments.trace, "/dev/stdout") ||
        is_same_file(arguments.html, "/dev/stdout")) {
        return 0;
    }
    if (arguments.json) {
        fmt::print("{}\n", to_json(report));
        return 0;
    }
    fmt::print("{}\n",
               to_text(report.sweep.empty() ? layer_table(report.profile) : sweep_table(report)));
    if (const Table lines = line_table(report.profile); lines.rows.size() > 1) {
        fmt::print("{}\n", to_text(lines));
    }
    for (const std::string& line : summary(report)) {
        fmt::print("{}\n", line);
    }
    return 0;
}

}  // namespace npu::cli

// SPDX-License-Identifier: MIT
#include "tools/vm/guest/plan.hpp"

namespace npu::vm {
namespace {

std::vector<std::string> words(const char* field) {
    return split_words(read_file(Path("/plan") / field));
}

unsigned number(const char* field) {
    return std::stoul(words(field).at(0));
}

}  // namespace

Plan Plan::read() {
    Plan plan{
        .modules = words("modules"),
        .host_name = words("host_name").at(0),
        .in_scratch = words("in_scratch"),
        .writable = words("writable"),
        .load_driver = number("load_driver") != 0,
        .command = words("command"),
        .environment = words("environment"),
        .folder = words("folder").at(0),
        .user = number("user"),
        .mask = number("mask"),
        .terminal = number("terminal") != 0,
        .terminal_stderr = number("terminal_stderr") != 0,
    };
    for (const std::string& group : words("groups")) {
        plan.groups.push_back(std::stoul(group));
    }
    return plan;
}

}  // namespace npu::vm

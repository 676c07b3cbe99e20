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
    return {
        .modules = words("modules"),
        .host_name = words("host_name").at(0),
        .in_scratch = words("in_scratch"),
        .writable = words("writable"),
        .layers = words("layers"),
        .file_ports = number("file_ports") != 0,
        .network = number("network") != 0,
        .load_driver = number("load_driver") != 0,
        .user = number("user"),
        .group = number("group"),
    };
}

}  // namespace npu::vm

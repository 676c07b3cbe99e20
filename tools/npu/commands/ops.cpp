// SPDX-License-Identifier: MIT
#include <npu/npu.hpp>

#include "tools/npu/commands/commands.hpp"
#include "tools/npu/error.hpp"

namespace npu::cli {
namespace {

std::string replace(std::string_view text, char character, std::string_view replacement) {
    std::string result;
    for (const char c : text) {
        result += c == character ? replacement : std::string_view(&c, 1);
    }
    return result;
}

std::string_view without_last_newline(std::string_view text) {
    return text.substr(0, text.find_last_not_of('\n') + 1);
}

const char* place_of(const npu_operator& entry) {
    return entry.location == NPU_LOCATION_DEVICE ? "device" : "host";
}

void print_text(void* /*context*/, const npu_operator* entry) {
    fmt::print("{} ({})\n  {}\n", entry->kind, place_of(*entry), entry->description);
    if (const auto constraints = without_last_newline(entry->constraints); !constraints.empty()) {
        fmt::print("  - {}\n", replace(constraints, '\n', "\n  - "));
    }
}

void print_row(void* /*context*/, const npu_operator* entry) {
    const auto cell = [](std::string_view text) {
        return replace(replace(without_last_newline(text), '|', "\\|"), '\n', "<br>");
    };
    fmt::print("| `{}` | {} | {} | {} |\n", entry->kind, place_of(*entry), cell(entry->description),
               cell(entry->constraints));
}

}  // namespace

int ops(bool markdown) {
    if (markdown) {
        fmt::print(
            "| Operator | Runs on | Description | Constraints |\n| --- | --- | --- | --- |\n");
    }
    check(npu_list_operators(markdown ? print_row : print_text, nullptr));
    return 0;
}

}  // namespace npu::cli

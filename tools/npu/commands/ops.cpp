// SPDX-License-Identifier: MIT
#include <algorithm>
#include <cctype>
#include <npu/npu.hpp>

#include "tools/npu/commands/commands.hpp"
#include "tools/npu/error.hpp"
#include "tools/npu/spelling.hpp"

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

struct Entry {
    std::string kind;
    const char* place;
    std::string description;
    std::string constraints;
};

std::vector<Entry> all_entries() {
    std::vector<Entry> entries;
    const auto add = [](void* context, const npu_operator* entry) {
        static_cast<std::vector<Entry>*>(context)->push_back(
            {entry->kind, entry->location == NPU_LOCATION_DEVICE ? "device" : "host",
             entry->description, entry->constraints});
    };
    check(npu_list_operators(add, &entries));
    return entries;
}

// So that ARG_MAX, ArgMax and arg_max are one name.
std::string folded(std::string_view name) {
    std::string letters = replace(name, '_', "");
    std::ranges::transform(letters, letters.begin(),
                           [](unsigned char c) { return std::tolower(c); });
    return letters;
}

std::vector<Entry> entries_called(const std::string& name) {
    const std::string wanted = folded(name);
    std::vector<Entry> found;
    std::vector<std::string> kinds;
    for (const Entry& entry : all_entries()) {
        if (folded(entry.kind) == wanted) {
            return {entry};
        }
        if (folded(entry.kind).find(wanted) != std::string::npos) {
            found.push_back(entry);
        }
        kinds.push_back(entry.kind);
    }
    if (found.empty()) {
        const std::string guess = did_you_mean(wanted, kinds);
        fail("the graph has no operator '{}'{}", name,
             guess.empty() ? "; `npu ops` lists those that it has, and `npu run MODEL` names each "
                             "of a model's own that cannot be made of them"
                           : guess);
    }
    return found;
}

void print_text(const Entry& entry) {
    fmt::print("{} ({})\n  {}\n", entry.kind, entry.place, entry.description);
    if (const auto constraints = without_last_newline(entry.constraints); !constraints.empty()) {
        fmt::print("  - {}\n", replace(constraints, '\n', "\n  - "));
    }
}

void print_row(const Entry& entry) {
    const auto cell = [](std::string_view text) {
        return replace(replace(without_last_newline(text), '|', "\\|"), '\n', "<br>");
    };
    fmt::print("| `{}` | {} | {} | {} |\n", entry.kind, entry.place, cell(entry.description),
               cell(entry.constraints));
}

}  // namespace

int ops(const std::string& name, bool markdown) {
    const std::vector<Entry> entries = entries_called(name);
    if (markdown) {
        fmt::print(
            "| Operator | Runs on | Description | Constraints |\n| --- | --- | --- | --- |\n");
    }
    std::ranges::for_each(entries, markdown ? print_row : print_text);
    return 0;
}

}  // namespace npu::cli

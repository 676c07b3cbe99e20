// SPDX-License-Identifier: MIT
#include "tools/vm/guest/processes.hpp"

#include <algorithm>
#include <map>
#include <system_error>

#include "tools/vm/guest/system.hpp"

namespace npu::vm {

std::string describe_processes() {
    std::map<int, std::string> lines;
    for (const Path& process : list("/proc")) {
        const std::string id = process.filename();
        if (id == "1" || id.find_first_not_of("0123456789") != std::string::npos) {
            continue;
        }
        try {
            std::string arguments = read_file(process / "cmdline");
            if (arguments.empty()) {
                continue;
            }
            arguments.pop_back();
            std::ranges::replace_if(
                arguments, [](char c) { return c == '\0' || c == '\n'; }, ' ');
            const std::string status = read_file(process / "stat");
            const char state = status.at(status.rfind(')') + 2);
            std::string& line = lines[std::stoi(id)];
            line.append(id).append({' ', state, ' '});
            if (state != 'R' && exists(process / "wchan")) {
                line.append("in ").append(read_file(process / "wchan")).append(": ");
            }
            line.append(arguments, 0, 200);
        } catch (const std::system_error&) {
            continue;  // it has just ended
        }
    }
    std::string text;
    for (const auto& [id, line] : lines) {
        text.append(line).append("\n");
    }
    return text;
}

bool has_foreign_processes() {
    return std::ranges::any_of(list("/proc"), [](const Path& process) {
        std::error_code none;
        const Path program = std::filesystem::read_symlink(process / "exe", none);
        return !none && program.filename() != "npu-vm-ctl";
    });
}

}  // namespace npu::vm

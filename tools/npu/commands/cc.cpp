// SPDX-License-Identifier: MIT
// npu cc: the steps of sdk/kernels.cmake, for those who have no CMake project.
#include <cstdint>
#include <list>
#include <npu/npu.hpp>
#include <sstream>

#include "hw/kernel_core.h"
#include "tools/npu/cc/arguments.hpp"
#include "tools/npu/cc/clang.hpp"
#include "tools/npu/cc/process.hpp"
#include "tools/npu/cc/sdk.hpp"
#include "tools/npu/commands/commands.hpp"
#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"

namespace npu::cli {
namespace {

Command operator+(Command command, const Command& more) {
    command.insert(command.end(), more.begin(), more.end());
    return command;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
        text.replace(at, from.size(), to);
    }
    return text;
}

// Different files are likely to get different addresses. Place 0 is the library's.
std::uint32_t place_of(const std::vector<std::string>& sources) {
    std::uint32_t hash = 2166136261;  // FNV-1a
    for (const std::string& source : sources) {
        for (const std::byte byte : read_file(source)) {
            hash = (hash ^ std::to_integer<std::uint32_t>(byte)) * 16777619;
        }
    }
    return 1 + hash % (NPU_KERNEL_ROM_PLACES - 1);
}

class Build {
public:
    explicit Build(const CcArguments& arguments) : arguments_(arguments) {}

    // For -S and the like, clang writes the result itself.
    bool run_without_linking() const {
        const Command output =
            arguments_.output.empty() ? Command() : Command{"-o", arguments_.output};
        return Process(clang_ + arguments_.flags + arguments_.sources + output).succeeds();
    }

    std::vector<std::byte> run() {
        for (const std::string& source : arguments_.sources) {
            compile(source);
        }
        // The runtime takes longer to compile than most kernels, and many need none of it.
        bool linked = link();
        if (!linked && linker_messages().find("undefined") != std::string::npos) {
            compile_runtime();
            linked = link();
        }
        print_linker_messages();
        if (!linked) {
            fail("{} was not written", arguments_.output);
        }
        check_declarations();
        return read_file(result_);
    }

private:
    void compile(const std::string& source) {
        const std::string extension = lower_case_extension(source);
        if (extension == ".o") {
            objects_.push_back(source);
            return;
        }
        objects_.push_back(folder_ / fmt::format("{}.o", objects_.size()));
        const Command language = {"-x", extension == ".s" ? "assembler-with-cpp" : "c"};
        // The library reads no other form of debugging information.
        const Command rest = {"-gdwarf-4", "-gz=none", "-c", source, "-o", objects_.back()};
        if (!Process(clang_ + language + arguments_.flags + rest).succeeds()) {
            fail("{} was not written", arguments_.output);
        }
    }

    void compile_runtime() {
        const std::string config = "--config=" + (folder_ / "sdk/runtime.cfg").string();
        std::list<Process> compilers;
        for (const std::filesystem::path& source : folder_.runtime_sources()) {
            objects_.push_back(folder_ / source.filename().replace_extension(".npu-runtime.o"));
            compilers.emplace_back(clang_ +
                                   Command{config, "-w", "-c", source, "-o", objects_.back()});
        }
        for (Process& compiler : compilers) {
            if (!compiler.succeeds()) {
                fail("{} cannot compile the kernels' runtime", clang_[0]);
            }
        }
    }

    bool link() const {
        const std::string place = fmt::format("-Wl,--defsym=__npu_place={}", place_);
        const Command rest = {"-gz=none", place, "-o", result_, "-x", "none"};
        return Process(clang_ + arguments_.flags + rest + objects_, log_).succeeds();
    }

    std::string linker_messages() const { return std::string(as_text(read_file(log_))); }

    // They name the sources in place of our objects.
    void print_linker_messages() const {
        std::string text = linker_messages();
        for (std::size_t i = 0; i < arguments_.sources.size(); ++i) {
            text = replace_all(text, objects_[i], arguments_.sources[i]);
        }
        std::istringstream lines(replace_all(text, (folder_ / "").string(), ""));
        for (std::string line; std::getline(lines, line);) {
            if (line.find("command failed with exit code") == std::string::npos) {
                fmt::print(stderr, "{}\n", line);
            }
        }
    }

    void check_declarations() const {
        try {
            check_options({"kernels=" + result_});
        } catch (const Error& error) {
            fail("{}", replace_all(error.what(), result_, arguments_.output));
        }
    }

    const CcArguments& arguments_;
    const std::uint32_t place_ = place_of(arguments_.sources);
    const SdkFolder folder_;
    const std::string log_ = folder_ / "log";
    const std::string result_ = folder_ / "kernels.elf";
    const Command clang_ = {find_clang(log_), "--config=" + (folder_ / "sdk/clang.cfg").string(),
                            "-Qunused-arguments"};
    std::vector<std::string> objects_;  // those of the sources come first, in their order
};

}  // namespace

int cc(const std::vector<std::string>& words) {
    const CcArguments arguments = parse_cc_arguments(words);
    if (!arguments.links) {
        return Build(arguments).run_without_linking() ? 0 : kExitFailure;
    }
    const std::vector<std::byte> file = Build(arguments).run();
    write_file(arguments.output, as_text(file));
    return 0;
}

}  // namespace npu::cli

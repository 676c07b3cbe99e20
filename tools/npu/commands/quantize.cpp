// SPDX-License-Identifier: MIT
// The frameworks' quantizers are in Python, so this command only starts ours there.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "tools/npu/commands/commands.hpp"
#include "tools/npu/error.hpp"

namespace npu::cli {
namespace {

constexpr std::string_view kAdvice =
    "run `pip install '.[quantize]'` in npu-stack's sources, or name another Python in NPU_PYTHON";

constexpr std::string_view kStart = R"(import importlib.util, runpy, sys
if sys.version_info < (3, 11) or not importlib.util.find_spec("npu_stack"):
    sys.exit("npu: " + sys.executable + " lacks the package npu_stack; {}")
runpy.run_module("npu_stack.quantize", run_name="__main__")
)";

}  // namespace

int quantize(const std::vector<std::string>& words) {
    const char* named = std::getenv("NPU_PYTHON");
    std::vector<std::string> command{named != nullptr && *named != '\0' ? named : "python3", "-c",
                                     fmt::format(kStart, kAdvice)};
    command.insert(command.end(), words.begin(), words.end());
    std::vector<char*> pointers(command.size() + 1);
    std::ranges::transform(command, pointers.begin(),
                           [](std::string& word) { return word.data(); });
    // Otherwise a file in the current folder, such as onnx.py, would be taken for a package.
    ::setenv("PYTHONSAFEPATH", "1", 1);
    ::execvp(command[0].c_str(), pointers.data());
    fail("cannot run {}: {}; install Python 3.11 or later and {}", command[0], std::strerror(errno),
         kAdvice);
}

}  // namespace npu::cli

// SPDX-License-Identifier: MIT
#include "tools/npu/cc/arguments.hpp"

#include <algorithm>
#include <filesystem>
#include <string_view>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"

namespace npu::cli {
namespace {

namespace fs = std::filesystem;

// The word after one of these is its value, and no source.
constexpr std::string_view kTakeValue[] = {
    "-D",       "-I",         "-L",       "-MF",      "-MQ",     "-MT",      "-U",     "-Xclang",
    "-Xlinker", "-idirafter", "-imacros", "-include", "-iquote", "-isystem", "-mllvm", "-x"};
constexpr std::string_view kStopEarly[] = {"-E", "-M", "-MM", "-S", "-c", "-fsyntax-only"};
constexpr std::string_view kCppExtensions[] = {".cc", ".cpp", ".cxx"};

void set_output(CcArguments& arguments, const std::string& path) {
    if (!arguments.output.empty()) {
        fail<UsageError>("--output takes one value only; see `npu cc --help`");
    }
    if (path.empty()) {
        fail<UsageError>("--output needs a value; see `npu cc --help`");
    }
    arguments.output = path;
}

CcArguments sort_words(const std::vector<std::string>& words) {
    CcArguments arguments;
    bool takes_flags = true;
    for (auto word = words.begin(); word != words.end(); ++word) {
        const auto value = [&]() -> const std::string& {
            if (word + 1 == words.end()) {
                fail<UsageError>("{} needs a value; see `npu cc --help`", *word);
            }
            return *++word;
        };
        if (!takes_flags || !word->starts_with('-')) {
            const bool misleads = word->starts_with('-') || word->starts_with('@');
            arguments.sources.push_back(misleads ? "./" + *word : *word);
        } else if (*word == "--") {
            takes_flags = false;
        } else if (*word == "-o" || *word == "--output") {
            set_output(arguments, value());
        } else if (word->starts_with("-o") || word->starts_with("--output=")) {
            set_output(arguments, word->substr(word->starts_with("-o") ? 2 : word->find('=') + 1));
        } else if (*word != "-lm") {  // the runtime has what that would bring
            arguments.links &= std::ranges::count(kStopEarly, *word) == 0;
            arguments.flags.push_back(*word);
            if (std::ranges::count(kTakeValue, *word) > 0) {
                arguments.flags.push_back(value());
            }
        }
    }
    return arguments;
}

void check_source(const std::string& source) {
    std::error_code error;
    if (!fs::is_regular_file(source, error)) {
        fail("cannot read {}: {}", source, error ? error.message() : "it is not a regular file");
    }
    if (std::ranges::count(kCppExtensions, lower_case_extension(source)) > 0) {
        fail("{}: kernels are written in C, not C++", source);
    }
}

}  // namespace

CcArguments parse_cc_arguments(const std::vector<std::string>& words) {
    CcArguments arguments = sort_words(words);
    if (arguments.sources.empty()) {
        fail<UsageError>("SOURCE is required; see `npu cc --help`");
    }
    if (arguments.output.empty() && arguments.links) {
        arguments.output = fs::path(arguments.sources[0]).filename().replace_extension(".elf");
    }
    for (const std::string& source : arguments.sources) {
        check_source(source);
        if (is_same_file(source, arguments.output)) {
            fail<UsageError>("{} is a source, and would be overwritten", arguments.output);
        }
    }
    // Such a file may be an input too, through an #include.
    const std::string extension = lower_case_extension(arguments.output);
    if (extension == ".c" || extension == ".h") {
        fail<UsageError>("{} is the name of a source; give the output another", arguments.output);
    }
    return arguments;
}

}  // namespace npu::cli

// SPDX-License-Identifier: MIT
#include "tools/npu/help.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <sstream>
#include <vector>

#include "tools/npu/spelling.hpp"

namespace npu::cli {
namespace {

constexpr std::size_t kNameWidth = 26;

std::string row(const std::string& name, const std::string& text) {
    return name.size() < kNameWidth ? fmt::format("  {:{}}{}\n", name, kNameWidth, text)
                                    : fmt::format("  {}\n  {:{}}{}\n", name, "", kNameWidth, text);
}

std::string invocation(const CLI::App& command) {
    return command.get_parent() != nullptr ? "npu " + command.get_name() : "npu";
}

std::vector<std::string> flags_of(const CLI::Option& option) {
    std::vector<std::string> flags;
    for (const std::string& name : option.get_snames()) {
        flags.push_back("-" + name);
    }
    for (const std::string& name : option.get_lnames()) {
        flags.push_back("--" + name);
    }
    return flags;
}

std::string heading(const CLI::Option& option) {
    if (option.get_positional()) {
        return option.get_name();
    }
    const std::string value = option.get_expected_max() > 0 ? " " + option.get_type_name() : "";
    return fmt::format("{}{}", fmt::join(flags_of(option), ", "), value);
}

std::vector<const CLI::App*> subcommands(const CLI::App& command) {
    return command.get_subcommands([](const CLI::App*) { return true; });
}

std::string unexpected(const CLI::App& command, const std::string& word) {
    std::vector<std::string> names;
    if (word.size() > 1 && word[0] == '-') {
        for (const CLI::Option* option : command.get_options()) {
            const std::vector<std::string> flags = flags_of(*option);
            names.insert(names.end(), flags.begin(), flags.end());
        }
        const std::string flag = word.substr(0, word.find('='));
        return fmt::format("there is no option {}{}", flag, did_you_mean(flag, names));
    }
    for (const CLI::App* each : subcommands(command)) {
        names.push_back(each->get_name());
    }
    return names.empty()
               ? fmt::format("'{}' follows no option", word)
               : fmt::format("there is no command '{}'{}", word, did_you_mean(word, names));
}

}  // namespace

std::string help_page(const CLI::App& command) {
    std::string usage = invocation(command);
    std::string arguments;
    std::string commands;
    for (const CLI::App* each : subcommands(command)) {
        commands += row(each->get_name(), each->get_description());
    }
    usage += commands.empty() ? " [OPTION]..." : " SUBCOMMAND [OPTION]...";
    for (const CLI::Option* option : command.get_options()) {
        if (option->get_positional()) {
            usage +=
                option->get_required() ? " " + heading(*option) : " [" + heading(*option) + "]";
            arguments += row(heading(*option), option->get_description());
        }
    }

    std::string page = fmt::format("{}\nUsage: {}\n", command.get_description(), usage);
    const auto add = [&page](const std::string& title, const std::string& rows) {
        page += rows.empty() ? "" : fmt::format("\n{}:\n{}", title, rows);
    };
    add("Arguments", arguments);
    add("Subcommands", commands);
    for (const std::string& group : command.get_groups()) {
        std::string rows;
        for (const CLI::Option* option : command.get_options()) {
            if (!option->get_positional() && option->get_group() == group) {
                rows += row(heading(*option), option->get_description());
            }
        }
        add(group, rows);
    }
    std::string examples;
    std::istringstream lines(command.get_footer());
    for (std::string line; std::getline(lines, line);) {
        examples += fmt::format("  $ {}\n", line);
    }
    add("Examples", examples);
    return page;
}

std::string explain(const CLI::App& program, const CLI::ParseError& error) {
    const auto chosen = program.get_subcommands();
    const CLI::App& command = chosen.empty() ? program : *chosen[0];
    std::string reason = error.what();
    std::vector<std::string> rest = program.remaining(true);
    std::erase(rest, "--");
    if (!rest.empty()) {
        reason = unexpected(command, rest[0]);
    } else if (error.get_name() == "ArgumentMismatch") {
        const std::string flag = reason.substr(0, reason.find(':'));
        reason = flag + (reason.ends_with("missing") ? " needs a value" : " takes one value only");
    }
    return reason.ends_with('?') ? reason
                                 : fmt::format("{}; see `{} --help`", reason, invocation(command));
}

}  // namespace npu::cli

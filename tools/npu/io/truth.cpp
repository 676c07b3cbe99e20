// SPDX-License-Identifier: MIT
#include "tools/npu/io/truth.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/npy.hpp"
#include "tools/npu/io/text.hpp"

namespace npu::cli {
namespace {

constexpr std::string_view kSeparators = " \t,;:";

std::vector<double> numbers_in(const Array& array) {
    const auto types = all_types();
    const auto traits = std::ranges::find(types, array.type, &TypeTraits::name);
    const Tensor tensor{.type = traits != types.end() ? traits->type : NPU_DTYPE_BOOL,
                        .shape = array.shape};
    const std::size_t count = element_count(array.shape);
    if (traits == types.end() || (count > 1 && std::ranges::count(array.shape, count) != 1)) {
        fail("it holds {} {}; give a vector of integers, a class for each sample", array.type,
             describe(array.shape));
    }
    std::vector<double> numbers(count);
    for (std::size_t i = 0; i < count; ++i) {
        numbers[i] = real_at(tensor, array.values, i);
    }
    return numbers;
}

std::string unquoted(std::string_view text) {
    const bool quoted = text.size() >= 2 && text.front() == '"' && text.back() == '"';
    return std::string(quoted ? text.substr(1, text.size() - 2) : text);
}

// Samples by their names, with and without the extension.
using SampleIndex = std::map<std::string, std::size_t>;

// Both halves may hold separators, so the line is cut after the longest name of a sample.
std::optional<std::pair<std::size_t, std::string>> split_named(std::string_view line,
                                                               const SampleIndex& samples) {
    for (std::size_t cut = line.size(); cut > 0;) {
        cut = line.find_last_of(kSeparators, cut - 1);
        if (cut == std::string_view::npos) {
            break;
        }
        const auto found =
            samples.find(std::filesystem::path(unquoted(line.substr(0, cut))).filename());
        const std::size_t rest = line.find_first_not_of(kSeparators, cut);
        if (found != samples.end() && rest != std::string_view::npos) {
            return std::pair(found->second, std::string(line.substr(rest)));
        }
    }
    return std::nullopt;
}

std::size_t parse_class(const std::string& text, std::size_t class_count,
                        const std::vector<std::string>& names) {
    std::size_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc() && end == text.data() + text.size() && number < class_count) {
        return number;
    }
    const auto count = std::ranges::count(names, text);
    if (count > 1) {
        fail("{} classes are called '{}'; give its number", count, printable(text));
    }
    if (count == 0) {
        fail("'{}' is not a class; give a number from 0 to {}, or a name from the file of -l",
             printable(text), class_count - 1);
    }
    return std::ranges::find(names, text) - names.begin();
}

}  // namespace

Truth::Truth(std::string path) : path_(std::move(path)) {
    if (is_raw_name(path_) || lower_case_extension(path_) == ".npy") {
        const Bytes file = read_file(path_);
        const auto size = static_cast<std::int64_t>(file.size());
        const std::vector<double> numbers = about_file(path_, [&] {
            return numbers_in(is_raw_name(path_) ? Array{"uint8", {size}, file} : parse_npy(file));
        });
        for (std::size_t i = 0; i < numbers.size(); ++i) {
            entries_.push_back({fmt::format("{}", numbers[i]), fmt::format("{}[{}]", path_, i)});
        }
    } else {
        const std::vector<std::string> lines = split_lines(read_text(path_));
        for (std::size_t i = 0; i < lines.size(); ++i) {
            // Spreadsheets end a row with separators for its empty cells.
            const std::string line = lines[i].substr(0, lines[i].find_last_not_of(kSeparators) + 1);
            if (!line.empty()) {
                entries_.push_back({line, fmt::format("{}:{}", path_, i + 1)});
            }
        }
    }
    if (entries_.empty()) {
        fail("{} is empty; give a class for each sample", path_);
    }
}

std::vector<Truth::Entry> Truth::match(const std::vector<Sample>& samples) const {
    SampleIndex index;
    for (std::size_t i = 0; i < samples.size(); ++i) {
        index.emplace(samples[i].name, i);
        for (const std::filesystem::path file : samples[i].files) {
            if (samples[i].name.empty() || file.stem() == samples[i].name) {
                index.emplace(file.filename(), i);
            }
        }
    }
    // Lines that name no sample, such as a header, are passed over if others do.
    std::vector<Entry> matched(samples.size());
    bool named = false;
    for (const Entry& entry : entries_) {
        if (const auto split = split_named(entry.text, index)) {
            Entry& slot = matched[split->first];
            if (!slot.text.empty()) {
                fail("{}: this sample already has a class, from {}", entry.place, slot.place);
            }
            slot = {split->second, entry.place};
            named = true;
        }
    }
    if (!named && entries_.size() != samples.size()) {
        fail(
            "{} has {} classes, but there are {} samples; give one for each in order, or lines of "
            "the form SAMPLE,CLASS",
            path_, entries_.size(), samples.size());
    }
    for (std::size_t i = 0; named && i < samples.size(); ++i) {
        if (matched[i].text.empty()) {
            fail("{} has no line for the sample {}", path_, printable(samples[i].name));
        }
    }
    return named ? matched : entries_;
}

std::vector<std::size_t> Truth::classes_of(const std::vector<Sample>& samples,
                                           std::size_t class_count,
                                           const std::vector<std::string>& names) const {
    std::vector<std::size_t> classes;
    for (const Entry& entry : match(samples)) {
        classes.push_back(about_file(
            entry.place, [&] { return parse_class(unquoted(entry.text), class_count, names); }));
    }
    return classes;
}

}  // namespace npu::cli

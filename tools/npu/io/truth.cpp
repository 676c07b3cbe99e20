// SPDX-License-Identifier: MIT
#include "tools/npu/io/truth.hpp"

#include <algorithm>

#include "tools/npu/error.hpp"
#include "tools/npu/io/arrays.hpp"
#include "tools/npu/io/documents.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/text.hpp"
#include "tools/npu/io/truth_table.hpp"

namespace npu::cli {
namespace {

void check_vector(const Array& array) {
    const std::size_t count = element_count(array.shape);
    if (count > 1 && std::ranges::count(array.shape, count) != 1) {
        fail("it holds {} {}; give a vector of integers, a class for each sample", array.type,
             describe(array.shape));
    }
}

std::vector<double> numbers_in(const Array& array) {
    check_vector(array);
    std::vector<double> numbers(element_count(array.shape));
    for (std::size_t i = 0; i < numbers.size(); ++i) {
        numbers[i] = static_cast<double>(number_at(array, i));
    }
    return numbers;
}

}  // namespace

Truth::Truth(std::string path, Order order) : path_(std::move(path)), order_(order) {
    std::error_code ignored;
    if (std::filesystem::is_directory(path_, ignored)) {
        return;
    }
    const ArraySource source = split_array_path(path_);
    const Bytes file = read_file(source.path);
    about_file(path_, [&] {
        if (is_raw_name(path_)) {
            numbers_ = numbers_in({"uint8", 'u', {std::ssize(file)}, file});
        } else if (is_npy(file) || is_npz(source, file)) {
            numbers_ = numbers_in(load_array(source, file, "", check_vector));
        } else if (document_ = parse_document(path_, as_text(file)); !document_) {
            text_ = decode_text(as_text(file));
        }
    });
}

std::vector<std::size_t> Truth::classes_of(const std::vector<Sample>& samples,
                                           std::size_t class_count,
                                           const std::vector<std::string>& names) const {
    std::vector<ClassIndex::Entry> entries;
    if (numbers_) {
        for (const double number : *numbers_) {
            entries.push_back(
                {fmt::format("{}", number), fmt::format("{}[{}]", path_, entries.size())});
        }
        return TruthMatcher(path_, order_, samples, {class_count, {}}).in_order(entries);
    }
    if (text_ || document_) {
        const TruthMatcher matcher(path_, order_, samples, {class_count, names});
        return text_ ? matcher.from_text(*text_) : matcher.from_table(*document_);
    }
    for (const Sample& sample : samples) {
        const std::size_t slash = sample.name.find('/');
        const auto is_below = [&](const std::string& file) {
            return is_same_file(file, std::filesystem::path(path_) /
                                          std::filesystem::path(sample.name).parent_path() /
                                          std::filesystem::path(file).filename());
        };
        if (slash == std::string::npos || std::ranges::none_of(sample.files, is_below)) {
            fail("{} is a folder, but not the inputs' own with a sub-folder for each class", path_);
        }
        entries.push_back({sample.name.substr(0, slash), path_});
    }
    return ClassIndex(class_count, names).find_all(entries);
}

}  // namespace npu::cli

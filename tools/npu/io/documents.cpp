// SPDX-License-Identifier: MIT
#include "tools/npu/io/documents.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/text.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {
namespace {

using Json = nlohmann::json;

constexpr int kMaxDepth = 64;

[[noreturn]] void fail_as_repeated(const std::string& key) {
    fail("the key '{}' is given twice", printable(key));
}

Json parse_json(const std::string& text) {
    std::vector<std::set<std::string>> keys;
    const auto check = [&keys](int depth, Json::parse_event_t event, const Json& value) {
        if (depth > kMaxDepth) {
            fail("it is nested too deeply");
        }
        if (event == Json::parse_event_t::object_start) {
            keys.emplace_back();
        } else if (event == Json::parse_event_t::object_end) {
            keys.pop_back();
        } else if (event == Json::parse_event_t::key && !keys.back().insert(value).second) {
            fail_as_repeated(value);
        }
        return true;
    };
    try {
        return Json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    } catch (const Json::exception& error) {
        const std::string_view reason = error.what();
        fail("this is not valid JSON: {}", printable(reason.substr(reason.find(' ') + 1)));
    }
}

// An alias can repeat a node without end, so `budget` counts them all.
Json from_yaml(const YAML::Node& node, int depth, std::size_t& budget) {
    if (depth > kMaxDepth || budget-- == 0) {
        fail("it is nested too deeply");
    }
    Json json;
    if (node.IsScalar()) {
        if (!is_utf8(node.Scalar())) {
            fail("line {} is not UTF-8; save the file as UTF-8", node.Mark().line + 1);
        }
        // Plain text stays as it is written: a class may be called `no` or `007`.
        const auto number = node.Tag() == "?" ? whole_number(node.Scalar()) : std::nullopt;
        json = number && std::to_string(*number) == node.Scalar() ? Json(*number)
                                                                  : Json(node.Scalar());
    }
    for (const auto& entry : node) {
        if (node.IsSequence()) {
            json.push_back(from_yaml(entry, depth + 1, budget));
        } else if (!is_utf8(entry.first.Scalar())) {
            from_yaml(entry.first, depth, budget);
        } else if (!json.emplace(entry.first.Scalar(), from_yaml(entry.second, depth + 1, budget))
                        .second) {
            fail_as_repeated(entry.first.Scalar());
        }
    }
    return json;
}

std::string text_of(const Json& value) {
    if (value.is_structured()) {
        // Keras has [synset, name] for each class.
        return value.is_array() && !value.empty() ? text_of(value.back()) : "";
    }
    return value.is_string() ? std::string(trim(value.get<std::string>()))
           : value.is_null() ? ""
                             : value.dump();
}

const Json& find_list(const Json& root) {
    if (!root.is_object()) {
        return root;
    }
    for (const char* key : {"id2label", "names", "labels", "class_names", "classes", "categories",
                            "label2id", "class_to_idx"}) {
        if (root.contains(key) && root[key].is_structured()) {
            return root[key];
        }
    }
    return root.size() == 1 && root.front().is_structured() && !whole_number(root.begin().key())
               ? root.front()
               : root;
}

// Records, whose keys become the header.
Table from_records(const Json& list) {
    std::set<std::string> keys;
    for (const Json& record : list) {
        for (const auto& field : record.items()) {
            keys.insert(field.key());
        }
    }
    Table table{.header = {keys.begin(), keys.end()}, .is_document = true};
    for (const auto& item : list.items()) {
        Row& row = table.rows.emplace_back();
        for (const std::string& key : keys) {
            row.cells.push_back(text_of(item.value().value(key, Json())));
        }
        if (list.is_object()) {
            row.cells.push_back(item.key());
        }
    }
    if (list.is_object()) {
        table.header.emplace_back("key");
    }
    return table;
}

Table to_table(const Json& list) {
    if (!list.is_structured() || list.empty()) {
        fail("it has no list or mapping of classes");
    }
    if (std::all_of(list.begin(), list.end(), [](const Json& item) { return item.is_object(); })) {
        return from_records(list);
    }
    Table table{.is_document = true, .values_are_numbers = list.is_object()};
    for (const auto& item : list.items()) {
        const Json& value = item.value();
        Row& row = table.rows.emplace_back();
        if (list.is_object()) {
            row.cells = {item.key(), text_of(value)};
        } else if (value.is_array()) {
            std::transform(value.begin(), value.end(), std::back_inserter(row.cells), text_of);
        } else {
            row.cells = {text_of(value)};
        }
        table.values_are_numbers &= value.is_number();
    }
    return table;
}

// {"id": [7, ...], "label": [...]}, or as pandas has it, {"id": {"0": 7, ...}, "label": {...}}.
bool has_columns(const Json& root) {
    if (!root.is_object() || root.empty()) {
        return false;
    }
    bool has_title = false;
    bool has_ids = false;
    bool has_row_numbers = root.front().is_object();
    for (const auto& column : root.items()) {
        const Json& cells = column.value();
        if (!cells.is_structured() || cells.type() != root.front().type() ||
            cells.size() != root.front().size()) {
            return false;
        }
        for (const auto& cell : cells.items()) {
            if (cell.value().is_structured() || kind_of_title(cell.key()) > Title::Other) {
                return false;
            }
            has_row_numbers &= whole_number(cell.key()).has_value();
        }
        const Title title = kind_of_title(column.key());
        has_title |= title > Title::Other;
        has_ids |= title == Title::Index || title == Title::Id || title == Title::Sample;
    }
    // A list under a key of its own needs no other, unless that says what its entries are for.
    return &find_list(root) == &root ? has_title || has_row_numbers : has_ids && root.size() > 1;
}

Table find_table(const Json& root) {
    if (!has_columns(root)) {
        return to_table(find_list(root));
    }
    Json records;
    for (const auto& column : root.items()) {
        std::size_t row = 0;
        for (const auto& cell : column.value().items()) {
            Json& record = column.value().is_array() ? records[row++] : records[cell.key()];
            record[column.key()] = cell.value();
        }
    }
    return to_table(records);
}

Table parse_yaml(std::string_view file) {
    try {
        const YAML::Node root = YAML::Load(for_yaml_parser(file));
        std::size_t budget = 100 * file.size() + 1;
        Table table = find_table(from_yaml(root, 0, budget));
        // Here a key can be a number as well.
        table.values_are_numbers = false;
        return table;
    } catch (const YAML::Exception& error) {
        fail("line {} is not valid YAML: {}", error.mark.line + 1, printable(error.msg));
    }
}

}  // namespace

bool is_yaml_name(const std::string& path) {
    const std::string extension = lower_case_extension(path);
    return extension == ".yaml" || extension == ".yml";
}

std::string for_yaml_parser(std::string_view file) {
    std::string text(file);
    if (file.find('\n') == file.npos) {
        std::ranges::replace(text, '\r', '\n');
    }
    return text;
}

std::optional<Table> parse_document(const std::string& path, std::string_view file) {
    if (is_yaml_name(path)) {
        return parse_yaml(file);
    }
    const std::string text = decode_text(file);
    const bool bracketed = text.starts_with('{') || text.starts_with('[');
    if (lower_case_extension(path) == ".json" || (bracketed && Json::accept(text))) {
        return find_table(parse_json(text));
    }
    // Python prints a dictionary or a list as YAML would write it.
    if ((text.starts_with('{') && text.ends_with('}') && text.find(':') != text.npos) ||
        (text.starts_with("['") && text.ends_with("']"))) {
        return parse_yaml(text);
    }
    return std::nullopt;
}

}  // namespace npu::cli

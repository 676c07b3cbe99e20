// SPDX-License-Identifier: MIT
// Tables, as spreadsheets and programs save them.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace npu::cli {

struct Row {
    std::vector<std::string> cells;  // trimmed, without empty ones at the end
    std::size_t line = 0;            // 0 if it has none

    // Empty beyond the last.
    const std::string& operator[](std::size_t column) const;
};

struct Table {
    std::vector<Row> rows;
    std::vector<std::string> header;  // may be empty
    char separator = 0;
    bool is_document = false;         // from JSON or YAML
    bool values_are_numbers = false;  // a mapping from texts to numbers

    std::size_t width() const;
    // A column's title in lower case, with only its letters and digits.
    std::string title(std::size_t column) const;
};

// What a column's title says of it.
enum class Title {
    None,  // as over the index that pandas writes
    Other,
    Count,   // how many there are of a class
    Index,   // a running number
    Id,      // the number of a sample or of a class
    Sample,  // a file
    Name,    // the name of a sample or of a class
    ClassName,
    Class,  // a class's number or its name
};
Title kind_of_title(std::string_view title);

// The rows that are not blank.
Table parse_table(std::string_view text, char separator);

// With the separator that most rows have. It has no rows if there is none.
Table parse_table(std::string_view text);

// A line without the quotes that CSV puts around a single cell.
std::string unquoted(const std::string& line);

bool is_comment(std::string_view line);

// Whether it is 0,1,..., which pandas writes over columns without names. Data can be that too.
bool is_default_header(const Row& row);

// Finds the header among the rows above the first that `is_data`, and drops titles and comments.
// Returns whether it has a title that we know.
bool take_header(Table& table, const std::function<bool(const Row&)>& is_data);

// "PATH:LINE", for a message.
std::string place_of(const std::string& path, const Row& row);

}  // namespace npu::cli

// SPDX-License-Identifier: MIT
#include "tools/npu/io/table.hpp"

#include <csv.h>

#include <algorithm>
#include <cctype>
#include <memory>

#include "tools/npu/error.hpp"
#include "tools/npu/io/text.hpp"

namespace npu::cli {
namespace {

struct Collector {
    Table table;
    Row row;
    std::size_t separated = 0;  // rows that have the separator

    static void add_cell(void* data, std::size_t size, void* context) {
        auto& self = *static_cast<Collector*>(context);
        const std::string_view cell = trim({static_cast<const char*>(data), size});
        // Several spaces are one separator, and np.savetxt writes "# " before its header.
        if (self.table.separator != ' ' ||
            !(cell.empty() || (cell == "#" && self.row.cells.empty()))) {
            self.row.cells.emplace_back(cell);
        }
    }

    static void end_row(int /*terminator*/, void* context) {
        auto& self = *static_cast<Collector*>(context);
        auto& cells = self.row.cells;
        const bool separated = cells.size() > 1;
        while (!cells.empty() && cells.back().empty()) {
            cells.pop_back();
        }
        if (!cells.empty()) {
            self.separated += separated ? 1 : 0;
            self.table.rows.push_back(self.row);
        }
        cells.clear();
    }
};

Collector collect(std::string_view text, char separator) {
    csv_parser parser{};
    csv_init(&parser, 0);
    const std::unique_ptr<csv_parser, void (*)(csv_parser*)> cleanup(&parser, csv_free);
    csv_set_delim(&parser, separator);
    Collector collector{{.separator = separator}};
    while (!text.empty()) {
        const std::size_t size = std::min(text.find('\n'), text.size() - 1) + 1;
        ++collector.row.line;
        if (csv_parse(&parser, text.data(), size, Collector::add_cell, Collector::end_row,
                      &collector) != size) {
            throw std::bad_alloc();
        }
        text.remove_prefix(size);
    }
    csv_fini(&parser, Collector::add_cell, Collector::end_row, &collector);
    return collector;
}

std::string simplified(std::string_view title) {
    std::string key = folded(title);
    std::erase_if(key, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; });
    return key == "unnamed0" ? "" : key;
}

bool has_known_title(const Row& row) {
    return std::ranges::any_of(
        row.cells, [](const std::string& cell) { return kind_of_title(cell) > Title::Other; });
}

}  // namespace

const std::string& Row::operator[](std::size_t column) const {
    static const std::string kEmpty;
    return column < cells.size() ? cells[column] : kEmpty;
}

std::size_t Table::width() const {
    std::size_t width = header.size();
    for (const Row& row : rows) {
        width = std::max(width, row.cells.size());
    }
    return width;
}

std::string Table::title(std::size_t column) const {
    return column < header.size() ? simplified(header[column]) : "";
}

Title kind_of_title(std::string_view title) {
    constexpr std::pair<Title, std::string_view> kWords[] = {
        {Title::Count, " count counts freq frequency instances support total "},
        {Title::Index, " index idx row key "},
        {Title::Id, " id ids number num nr "},
        {Title::Sample,
         " sample sampleid file filename fname filepath path image imageid imagename imagepath img "
         "picture files filenames paths images "},
        {Title::Name, " name names "},
        {Title::ClassName, " classname classnames labelname categoryname displayname "},
        {Title::Class,
         " class classes classid classindex classidx label labels labelid labelindex category "
         "categoryid target targets truth groundtruth truelabel trueclass ytrue "},
    };
    const std::string key = simplified(title);
    for (const auto& [kind, words] : kWords) {
        if (words.find(' ' + key + ' ') != words.npos) {
            return kind;
        }
    }
    return key.empty() ? Title::None : Title::Other;
}

Table parse_table(std::string_view text, char separator) {
    return collect(text, separator).table;
}

Table parse_table(std::string_view text) {
    Collector best;
    // Names often have commas, so the rarer separators win a tie.
    for (const char separator : {'\t', ';', ',', '|', ':'}) {
        if (text.find(separator == ':' ? ": " : std::string(1, separator)) == text.npos) {
            continue;
        }
        Collector collector = collect(text, separator);
        const std::size_t rows = std::ranges::count_if(
            collector.table.rows, [](const Row& row) { return !is_comment(row[0]); });
        if (collector.separated > best.separated && 2 * collector.separated > rows) {
            best = std::move(collector);
        }
    }
    return best.table;
}

std::string unquoted(const std::string& line) {
    if (line.size() >= 2 && line.starts_with('"') && line.ends_with('"')) {
        const Table table = parse_table(line, ',');
        if (table.width() <= 1) {
            return table.rows.empty() ? "" : table.rows[0][0];
        }
    }
    return line;
}

bool is_comment(std::string_view line) {
    // Excel takes the separator from a line such as sep=;
    return line.starts_with("# ") || (line.starts_with("sep=") && line.size() <= 5);
}

bool is_default_header(const Row& row) {
    std::size_t column = 0;
    return std::ranges::all_of(
        row.cells, [&](const std::string& cell) { return cell == std::to_string(column++); });
}

bool take_header(Table& table, const std::function<bool(const Row&)>& is_data) {
    auto& rows = table.rows;
    bool known = !table.header.empty();
    if (table.is_document) {
        return known;
    }
    // Over its index pandas leaves a gap, and it numbers the columns that have no name.
    auto data = std::ranges::find_if(rows, [&](const Row& row) {
        return !is_comment(row[0]) && !(&row == rows.data() && row[0].empty()) && is_data(row);
    });
    for (auto row = rows.begin(); row != data; ++row) {
        const bool is_wide = row->cells.size() > 1;
        // What follows a header is data, even if it is wrong.
        if (is_wide && has_known_title(*row)) {
            table.header = row->cells;
            known = true;
            rows.erase(rows.begin(), row + 1);
            break;
        }
        if (is_wide && !is_comment((*row)[0])) {
            table.header = row->cells;
        }
    }
    if (!known && data != rows.end()) {
        rows.erase(rows.begin(), data);
    }
    std::erase_if(rows, [](const Row& row) { return is_comment(row[0]); });
    return known;
}

std::string place_of(const std::string& path, const Row& row) {
    return row.line == 0 ? path : fmt::format("{}:{}", path, row.line);
}

}  // namespace npu::cli

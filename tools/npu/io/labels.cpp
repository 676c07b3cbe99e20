// SPDX-License-Identifier: MIT
#include "tools/npu/io/labels.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "tools/npu/error.hpp"
#include "tools/npu/io/documents.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/text.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {
namespace {

using Numbered = std::map<std::size_t, std::string>;

constexpr std::string_view kSeparators = " \t:,;=";

// Names can have digits too, so numbering must be on every line, unique, and start at 0 or 1.
Numbered parse_numbered(const std::vector<std::string>& lines, bool number_first) {
    Numbered names;
    for (const std::string_view line : lines) {
        if (line.empty()) {
            continue;
        }
        const std::size_t cut =
            number_first ? line.find_first_of(kSeparators) : line.find_last_of(kSeparators);
        const std::size_t rest = line.find_first_not_of(kSeparators, cut);
        if (rest == line.npos) {
            return {};
        }
        const std::string_view left = line.substr(0, line.find_last_not_of(kSeparators, cut) + 1);
        const std::string_view right = line.substr(rest);
        const auto number = whole_number(unquoted(std::string(number_first ? left : right)));
        if (!number ||
            !names.emplace(*number, unquoted(std::string(number_first ? right : left))).second) {
            return {};
        }
    }
    // "Class 1", "Class 2" are names.
    std::set<std::string> distinct;
    for (const auto& [number, name] : names) {
        distinct.insert(name);
    }
    const bool only_names = !number_first && 10 * distinct.size() < 9 * names.size();
    return names.empty() || names.begin()->first > 1 || only_names ? Numbered{} : names;
}

// Most lines start with a number that could be a class's, and those are not in order.
bool has_shuffled_numbers(const std::vector<std::string>& lines) {
    std::vector<std::size_t> numbers;
    for (const std::string& line : lines) {
        const std::size_t cut = line.find_first_of(kSeparators);
        if (const auto number = whole_number(line.substr(0, cut)); number && cut != line.npos) {
            numbers.push_back(*number);
        }
    }
    return 2 * numbers.size() > lines.size() && std::ranges::min(numbers) <= 1 &&
           2 * lines.size() > std::ranges::max(numbers) && !std::ranges::is_sorted(numbers);
}

// As "2 euro" and "1 euro": without their numbers, too few of the names would differ.
bool are_amounts(const std::vector<std::string>& lines) {
    std::set<std::string> units;
    std::size_t count = 0;
    for (const std::string& line : lines) {
        const std::size_t cut = line.find(' ');
        if (!line.empty()) {
            units.insert(cut != line.npos && whole_number(line.substr(0, cut)) ? line.substr(cut)
                                                                               : line);
            ++count;
        }
    }
    return units.size() < count && 2 * units.size() <= count + 1;
}

std::size_t count_numbers(const Table& table, std::size_t column) {
    return std::ranges::count_if(
        table.rows, [&](const Row& row) { return whole_number(row[column]).has_value(); });
}

// Unlike a count or a colour, it starts at 0 or 1 and has no number twice.
bool is_numbering(const Table& table, std::size_t column) {
    std::set<std::optional<std::size_t>> numbers;
    for (const Row& row : table.rows) {
        numbers.insert(whole_number(row[column]));
    }
    return numbers.size() == table.rows.size() && *numbers.begin() && *numbers.begin() <= 1;
}

int rank_as_number(const Table& table, std::size_t column) {
    const Title title = kind_of_title(table.title(column));
    const bool numeric = 2 * count_numbers(table, column) > table.rows.size();
    if (title == Title::Index || title == Title::Id) {
        return count_numbers(table, column) == 0 ? 0 : title == Title::Id ? 5 : 4;
    }
    if (!numeric || title == Title::Name || title == Title::ClassName || title == Title::Count) {
        return 0;
    }
    if (!is_numbering(table, column)) {
        return table.header.empty() || title == Title::Class ? 1 : 0;
    }
    return title == Title::Class ? 5 : title == Title::Other ? 3 : 2;
}

// Under a title such as "rank", numbers may or may not be meant to reorder the rows.
bool is_doubtful_numbering(const Table& table, std::size_t column) {
    const std::string title = table.title(column);
    const Title kind = kind_of_title(title);
    const auto ends_title = [&](const char* word) { return title.ends_with(word); };
    constexpr std::array kEndings = {"id",     "idx",    "index", "no",
                                     "number", "nummer", "code",  "value"};
    return (kind == Title::Other || kind == Title::Sample) && (column > 0 || table.is_document) &&
           !whole_number(title) && std::ranges::none_of(kEndings, ends_title) &&
           !std::ranges::is_sorted(table.rows, {},
                                   [&](const Row& row) { return whole_number(row[column]); });
}

std::optional<std::size_t> find_number_column(const std::string& path, const Table& table) {
    if (table.values_are_numbers && is_numbering(table, 1)) {
        return 1;
    }
    std::optional<std::size_t> best;
    std::optional<std::size_t> rival;
    int best_rank = 0;
    for (std::size_t column = 0; column < table.width(); ++column) {
        const int rank = rank_as_number(table, column);
        if (rank > best_rank) {
            best_rank = rank;
            best = column;
            rival.reset();
        } else if (best && rank == best_rank &&
                   std::ranges::any_of(table.rows, [&](const Row& row) {
                       return whole_number(row[column]) != whole_number(row[*best]);
                   })) {
            rival = column;
        }
    }
    // Of only two columns, the second has the names, even if they are numbers.
    if (rival && table.width() > 2) {
        fail("{}: columns {} and {} could each be the class's number; keep only one", path,
             *best + 1, *rival + 1);
    }
    if (best && is_doubtful_numbering(table, *best)) {
        fail("{}: '{}' may be the class's number; if so, give it the title 'id', or else remove it",
             path, printable(table.header[*best]));
    }
    return best;
}

std::size_t find_name_column(const std::string& path, const Table& table,
                             std::optional<std::size_t> numbers) {
    const auto rank = [&](std::size_t column) {
        const Title title = kind_of_title(table.title(column));
        const bool is_text = std::ranges::any_of(table.rows, [&](const Row& row) {
            return !row[column].empty() && !whole_number(row[column]);
        });
        const int by_title = title == Title::ClassName ? 3
                             : title == Title::Name    ? 2
                             : title == Title::Class   ? 1
                                                       : 0;
        return std::tuple(column != numbers, by_title > 1, is_text, by_title);
    };
    std::size_t best = 0;
    for (std::size_t column = 1; column < table.width(); ++column) {
        best = rank(column) > rank(best) ? column : best;
    }
    if (best == numbers ||
        std::ranges::all_of(table.rows, [&](const Row& row) { return row[best].empty(); })) {
        fail("{} has no column of names", path);
    }
    return best;
}

// In the last column, a name may have the separator without quotes: 0,tench, Tinca tinca.
std::string name_in(const Table& table, const Row& row, std::size_t column,
                    std::optional<std::size_t> numbers) {
    std::string name = row[column];
    if (!table.is_document && column > numbers && column + 1 >= table.header.size()) {
        for (std::size_t next = column + 1; next < row.cells.size(); ++next) {
            name +=
                fmt::format("{} {}", table.separator == '\t' ? ',' : table.separator, row[next]);
        }
    }
    return name;
}

}  // namespace

Labels::Labels(std::vector<std::string> in_order) : in_order_(std::move(in_order)) {}

Labels::Labels(const std::string& path) {
    const Bytes file = read_file(path);
    if (const auto table = about_file(path, [&] { return parse_document(path, as_text(file)); })) {
        if (table->header.empty() && table->width() == 1) {
            for (const Row& row : table->rows) {
                in_order_.push_back(row[0]);
            }
        } else if (!read_table(path, *table)) {
            fail("{} has no list of names, and no mapping between names and numbers", path);
        }
    } else if (const std::string text = decode_text(as_text(file));
               !read_table(path, parse_table(text))) {
        read_lines(text);
        if (are_amounts(in_order_)) {
            by_number_.clear();
        } else if (has_shuffled_numbers(in_order_)) {
            if (by_number_.empty()) {
                fail("{}: most lines have a class's number, but one has none or has another's",
                     path);
            }
            in_order_.clear();
        }
    }
}

bool Labels::read_table(const std::string& path, Table table) {
    const auto has_number = [](const Row& row) {
        return std::ranges::any_of(
            row.cells, [](const std::string& cell) { return whole_number(cell).has_value(); });
    };
    if (table.rows.empty()) {
        return false;
    }
    const Row top = table.rows[0];
    if (table.rows.size() == 1 && !table.is_document && !has_number(top) &&
        kind_of_title(top.cells.back()) < Title::Index) {
        in_order_ = top.cells;
        return true;
    }
    if (table.width() == 1 && table.header.empty()) {
        // Each row ends with the separator of an empty column.
        std::string text;
        for (const Row& row : table.rows) {
            text += row[0] + '\n';
        }
        read_lines(text);
        return true;
    }
    // No row of data has a number in a column that otherwise has only text.
    for (std::size_t column = 0; column < top.cells.size(); ++column) {
        if (!table.is_document && is_default_header(top) && table.rows.size() > 2 &&
            count_numbers(table, column) == 1) {
            table.rows.erase(table.rows.begin());
            break;
        }
    }
    // In a list without numbers, only the first row can be a header.
    const bool numbered =
        2 * std::ranges::count_if(table.rows, has_number) >= std::ssize(table.rows);
    const Row* first = table.rows.data();
    const bool known_header = take_header(
        table, [&](const Row& row) { return numbered ? has_number(row) : &row > first; });
    if (table.rows.empty()) {
        return known_header;
    }
    const auto numbers = find_number_column(path, table);
    if (!numbers && !known_header) {
        return false;
    }
    const std::size_t names = find_name_column(path, table, numbers);
    for (const Row& row : table.rows) {
        const std::string name = name_in(table, row, names, numbers);
        if (!numbers) {
            in_order_.push_back(name);
        } else if (const auto number = whole_number(row[*numbers]); !number) {
            fail("{}: '{}' is not a class's number", place_of(path, row), printable(row[*numbers]));
        } else if (!by_number_.emplace(*number, name).second) {
            fail("{}: class {} already has a name", place_of(path, row), *number);
        }
    }
    if (!known_header && table.rows[0].line != top.line &&
        (!table.header.empty() || !is_comment(top[0]))) {
        doubtful_header_ = table.header.empty() ? top[0] : table.header[0];
    }
    return true;
}

void Labels::read_lines(const std::string& text) {
    in_order_ = split_lines(text);
    const auto body = std::ranges::find_if_not(in_order_, is_comment);
    in_order_.erase(in_order_.begin(), body);
    if (in_order_.size() > 1) {
        // Over one column, or over two with only a space between.
        const std::string top = unquoted(in_order_[0]);
        const Title title = kind_of_title(top);
        const bool over_numbered =
            !parse_numbered({in_order_.begin() + 1, in_order_.end()}, true).empty() &&
            !std::isdigit(static_cast<unsigned char>(top[0]));
        if (title >= Title::Name ||
            (over_numbered &&
             kind_of_title(top.substr(top.find_last_of(kSeparators) + 1)) >= Title::Name)) {
            doubtful_header_ = over_numbered ? std::nullopt : std::optional(top);
            in_order_.erase(in_order_.begin());
        }
    }
    by_number_ = parse_numbered(in_order_, true);
    if (by_number_.empty()) {
        by_number_ = parse_numbered(in_order_, false);
    }
    std::ranges::transform(in_order_, in_order_.begin(), unquoted);
}

std::string Labels::name_of(std::size_t index) const {
    if (by_number_.empty()) {
        return index < in_order_.size() ? in_order_[index] : "";
    }
    const auto found = by_number_.find(index);
    return found != by_number_.end() ? found->second : "";
}

std::size_t Labels::size() const {
    return in_order_.empty() ? by_number_.size()
                             : in_order_.size() - std::ranges::count(in_order_, "");
}

std::optional<std::vector<std::string>> Labels::fit(std::size_t classes) const {
    // Numbers may have gaps, but the last one names the last class.
    if (!by_number_.empty()) {
        const std::size_t first = by_number_.begin()->first;
        const std::size_t last = by_number_.rbegin()->first;
        const std::size_t first_class = last == classes && first == 1 ? 1 : 0;
        const bool header_may_be_class = doubtful_header_ && by_number_.size() < classes;
        if (classes > 0 && last - first_class == classes - 1 && !header_may_be_class) {
            std::vector<std::string> names(classes);
            for (const auto& [number, name] : by_number_) {
                names[number - first_class] = name;
            }
            return names;
        }
    }
    // A blank line is a class without a name if that makes the count right.
    std::vector<std::string> names = in_order_;
    if (names.size() != classes) {
        std::erase(names, "");
    }
    // Over a column without a name, pandas writes 0. Among other numbers it may be a class.
    const auto is_number = [](const std::string& name) { return whole_number(name).has_value(); };
    if (names.size() == classes + 1 && names[0] == "0" &&
        (std::ranges::count_if(names, is_number) == 1 || std::ranges::count(names, "0") == 2)) {
        names.erase(names.begin());
    }
    // A blank line may also set a remark off from the names.
    const auto remark = std::ranges::find(in_order_, "");
    if (names.size() != classes && remark != in_order_.end() && remark - in_order_.begin() > 1) {
        names.assign(in_order_.begin(), remark);
    }
    return names.size() == classes ? std::optional(names) : std::nullopt;
}

std::string Labels::describe_misfit(std::size_t classes) const {
    std::string text = fmt::format("has {} labels", size());
    if (!by_number_.empty()) {
        text += fmt::format(", numbered {} to {}", by_number_.begin()->first,
                            by_number_.rbegin()->first);
    }
    text += fmt::format(", but the model has {} classes", classes);
    if (size() < classes && doubtful_header_) {
        text += fmt::format(
            "; the line with '{}' is taken for a header, so if it is a class, give each line its "
            "number",
            printable(*doubtful_header_));
    } else if (size() + 1 == classes) {
        text += "; if its first class is the background, add a line for that";
    } else if (size() == classes + 1 && !in_order_.empty()) {
        text += fmt::format("; if '{}' is a header or no class of this model, remove that line",
                            printable(in_order_[0]));
    }
    return text;
}

}  // namespace npu::cli

// SPDX-License-Identifier: MIT
#include "tools/npu/io/truth_table.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "tools/npu/error.hpp"
#include "tools/npu/io/text.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {
namespace {

constexpr std::string_view kSeparators = " \t,;:";

// With each run of digits behind its length, so that 2 sorts before 10.
std::string numeric_key(std::string_view name) {
    std::string key;
    while (!name.empty()) {
        const std::size_t digits = std::min(name.find_first_not_of("0123456789"), name.size());
        key +=
            digits == 0 ? std::string(1, name[0]) : fmt::format("{:0>255}", name.substr(0, digits));
        name.remove_prefix(std::max<std::size_t>(digits, 1));
    }
    return key;
}

// It counts the rows, from 0 or from 1.
bool is_counter(const Table& table, std::size_t column) {
    const std::size_t first = whole_number(table.rows[0][column]).value_or(2);
    for (std::size_t i = 0; i < table.rows.size(); ++i) {
        if (first > 1 || whole_number(table.rows[i][column]) != first + i) {
            return false;
        }
    }
    return true;
}

Title kind_of(const Table& table, std::size_t column) {
    return kind_of_title(table.title(column));
}

bool has_classes(Title title) {
    return title == Title::Class || title == Title::ClassName;
}

bool has_samples(Title title) {
    return title == Title::Index || title == Title::Id || title == Title::Sample;
}

// The column that has only classes, if no other has any.
std::optional<std::size_t> find_only_class_column(const Table& table, const ClassIndex& classes) {
    std::optional<std::size_t> found;
    for (std::size_t column = 0; column < table.width(); ++column) {
        const auto is_class = [&](const Row& row) { return classes.has(row[column]); };
        if (std::ranges::any_of(table.rows, is_class)) {
            if (found || !std::ranges::all_of(table.rows, is_class)) {
                return std::nullopt;
            }
            found = column;
        }
    }
    return found;
}

// The samples of a data set are numbered from 0.
void renumber_from_one(Table& table, std::size_t column) {
    std::set<std::optional<std::size_t>> numbers;
    for (const Row& row : table.rows) {
        numbers.insert(whole_number(row[column]));
    }
    const std::size_t count = table.rows.size();
    if (numbers.size() == count && *numbers.begin() == 1 && *numbers.rbegin() == count) {
        for (Row& row : table.rows) {
            row.cells[column] = std::to_string(*whole_number(row[column]) - 1);
        }
    }
}

}  // namespace

TruthMatcher::TruthMatcher(std::string path, Order order, const std::vector<Sample>& samples,
                           ClassIndex classes)
    : path_(std::move(path)),
      order_(order),
      samples_(samples),
      index_(samples),
      classes_(std::move(classes)) {}

bool TruthMatcher::is_folder() const {
    return samples_.size() > 1 && !samples_[1].files.empty();
}

TruthMatcher::Classes TruthMatcher::from_text(const std::string& text) const {
    std::vector<Row> lines;
    std::size_t number = 0;
    for (std::string& line : split_lines(text)) {
        // Spreadsheets end a row with separators for its empty cells.
        line.erase(line.find_last_not_of(kSeparators) + 1);
        if (++number; !line.empty() && !is_comment(line)) {
            lines.push_back({{unquoted(line)}, number});
        }
    }
    // The names of classes may have separators.
    if (lines.empty() || std::all_of(lines.begin() + (lines.size() > 1 ? 1 : 0), lines.end(),
                                     [&](const Row& line) { return classes_.has(line[0]); })) {
        return from_list(lines);
    }
    Table table = parse_table(text);
    if (table.width() < 2) {
        table = parse_table(text, ' ');
    }
    if (table.rows.size() == 1 && samples_.size() > 1 && table.width() == samples_.size()) {
        lines.clear();
        for (const std::string& cell : table.rows[0].cells) {
            lines.push_back({{cell}, table.rows[0].line});
        }
        return from_list(lines);
    }
    // So may the names of samples, and each line may have another.
    Table pairs = split_after_samples(lines);
    const auto is_pair = [&](const Row& row) { return classes_.has(row[1]); };
    const auto is_whole = [&](const Row& row) {
        return row.cells.size() == table.rows.back().cells.size();
    };
    const bool is_regular =
        table.width() > 1 && table.rows.back().cells.size() > 1 &&
        4 * std::ranges::count_if(table.rows, is_whole) > 3 * std::ssize(table.rows);
    if (table.separator == ' ' && !is_regular) {
        return pairs.rows.size() < std::min(samples_.size(), (lines.size() + 1) / 2)
                   ? from_list(lines)
                   : from_table(pairs);
    }
    drop_default_header(table);
    std::erase_if(pairs.rows, [&](const Row& row) { return row.line < table.rows.front().line; });
    try {
        return from_table(table);
    } catch (const std::runtime_error&) {
        const bool has_header = take_header(table, is_pair);
        if (pairs.rows.size() < samples_.size() || !std::ranges::all_of(pairs.rows, is_pair) ||
            (has_header && is_regular)) {
            throw;
        }
        return from_table(pairs);
    }
}

// Both halves may hold separators, so a line is cut at the longest name of a sample.
Table TruthMatcher::split_after_samples(const std::vector<Row>& lines) const {
    Table pairs{.header = {"sample", "class"}, .is_document = true};
    for (const bool sample_first : {true, false}) {
        Table found = pairs;
        found.rows.clear();
        for (const Row& row : lines) {
            const std::string& line = row[0];
            std::optional<Row> longest;
            for (std::size_t cut = line.find_first_of(kSeparators); cut != line.npos;) {
                const std::size_t rest =
                    std::min(line.find_first_not_of(kSeparators, cut), line.size());
                Row pair{{unquoted(line.substr(0, cut)), unquoted(line.substr(rest))}, row.line};
                if (!sample_first) {
                    std::swap(pair.cells[0], pair.cells[1]);
                }
                if ((sample_first || !longest) && index_.find(pair[0])) {
                    longest = pair;
                }
                cut = line.find_first_of(kSeparators, rest);
            }
            if (longest) {
                found.rows.push_back(*longest);
            }
        }
        if (found.rows.size() > pairs.rows.size() && pairs.rows.size() < samples_.size()) {
            pairs = found;
        }
    }
    return pairs;
}

TruthMatcher::Classes TruthMatcher::from_list(std::vector<Row> rows) const {
    if (!rows.empty() && !classes_.has(rows[0][0]) && !whole_number(rows[0][0]) &&
        (rows.size() == samples_.size() + 1 || kind_of_title(rows[0][0]) > Title::Other)) {
        rows.erase(rows.begin());
    } else if (rows.size() == samples_.size() + 1 && is_default_header(rows[0])) {
        if (std::ranges::all_of(rows,
                                [](const Row& row) { return whole_number(row[0]).has_value(); })) {
            fail(
                "{} has {} classes, but there are {} samples; if the 0 in its first line is a "
                "header, change it to 'label'",
                path_, rows.size(), samples_.size());
        }
        rows.erase(rows.begin());
    }
    std::vector<ClassIndex::Entry> entries;
    entries.reserve(rows.size());
    for (const Row& row : rows) {
        entries.push_back({row[0], place_of(path_, row)});
    }
    return in_order(entries);
}

// It reads as a row for sample 0, so only the other rows can tell.
void TruthMatcher::drop_default_header(Table& table) const {
    auto& rows = table.rows;
    if (table.is_document || rows.size() <= samples_.size() || !is_default_header(rows[0])) {
        return;
    }
    const bool may_be_sample =
        index_.find("0") && std::none_of(rows.begin() + 1, rows.end(),
                                         [](const Row& row) { return whole_number(row[0]) == 0; });
    if (may_be_sample && is_folder()) {
        return;
    }
    if (may_be_sample && rows.size() > samples_.size() + 1) {
        fail("{} could be a header or sample 0; give the table a header such as id,label",
             place_of(path_, rows[0]));
    }
    if (rows.size() == samples_.size() + 1) {
        rows.erase(rows.begin());
    }
}

TruthMatcher::Classes TruthMatcher::from_table(Table table) const {
    if (table.width() == 1) {
        return from_list(table.rows);
    }
    take_header(table, [&](const Row& row) {
        return std::ranges::any_of(row.cells, [&](const std::string& cell) {
            return whole_number(cell) || index_.find(cell) || classes_.has(cell);
        });
    });
    if (table.rows.empty()) {
        check_count(0);
    }
    if (const auto column = find_sample_column(table)) {
        return read_classes(table, rows_by_sample(table, *column), column);
    }
    check_rows_are_in_order(table);
    check_count(table.rows.size());
    Rows rows;
    for (const Row& row : table.rows) {
        rows.push_back(&row);
    }
    return sorted(read_classes(table, rows, std::nullopt));
}

// Nothing if no column names the samples, or if it only counts rows.
std::optional<std::size_t> TruthMatcher::find_sample_column(Table& table) const {
    std::optional<std::size_t> best;
    std::tuple<std::size_t, bool, bool> best_rank;
    const auto only_classes = find_only_class_column(table, classes_);
    for (std::size_t column = 0; column < table.width(); ++column) {
        const Title title = kind_of(table, column);
        const bool may_count =
            has_samples(title) || (title == Title::None && column == 0 && !table.header.empty());
        const auto is_class = [&](const Row& row) { return classes_.has(row[column]); };
        if (has_classes(title) || (!may_count && only_classes == column)) {
            continue;
        }
        if (!is_folder() && table.rows.size() == samples_.size()) {
            // Where the numbers could be classes instead, only the first column counts samples.
            if (may_count || column == 0 || !std::ranges::all_of(table.rows, is_class)) {
                renumber_from_one(table, column);
            }
        }
        std::set<std::size_t> named;
        std::size_t matches = 0;
        bool is_text = false;
        for (const Row& row : table.rows) {
            if (const auto match = index_.find(row[column])) {
                named.insert(match->sample);
                ++matches;
                is_text |= !whole_number(row[column]) && !is_class(row);
            }
        }
        // Numbers that name only some samples may be classes, or the rows' own.
        const bool is_partial = named.size() < samples_.size();
        const bool only_counts = is_counter(table, column) && table.rows.size() == samples_.size();
        const bool may_be_classes = !may_count && std::ranges::all_of(table.rows, is_class) &&
                                    (column > 0 || matches > named.size());
        if (named.empty() || (is_partial && !is_text && (only_counts || may_be_classes))) {
            continue;
        }
        // The index that pandas adds counts for less than a column with a title.
        const std::tuple rank(is_text ? samples_.size() + named.size() : named.size(),
                              title > Title::Index, title != Title::None);
        if (!best || rank > best_rank) {
            best = column;
            best_rank = rank;
        }
    }
    // A folder's samples are not matched to rows by number where another column has their names.
    if (best && is_folder() && kind_of(table, *best) != Title::Sample &&
        std::get<0>(best_rank) <= samples_.size()) {
        for (std::size_t column = 0; column < table.width(); ++column) {
            best = kind_of(table, column) == Title::Sample ? column : best;
        }
    }
    return best;
}

// Rows for other samples are passed over.
TruthMatcher::Rows TruthMatcher::rows_by_sample(const Table& table, std::size_t column) const {
    std::vector<std::size_t> closeness(samples_.size());
    for (const Row& row : table.rows) {
        if (const auto match = index_.find(row[column])) {
            closeness[match->sample] = std::max(closeness[match->sample], match->closeness);
        }
    }
    Rows rows(samples_.size());
    for (const Row& row : table.rows) {
        if (const auto match = index_.find(row[column]);
            match && match->closeness == closeness[match->sample]) {
            if (const Row* other = std::exchange(rows[match->sample], &row)) {
                fail("{}: the sample {} already has a class, from {}", place_of(path_, row),
                     printable(row[column]), place_of(path_, *other));
            }
        }
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
        if (rows[i] == nullptr) {
            fail("{} has no line for the sample {}", path_, printable(samples_[i].name));
        }
    }
    return rows;
}

// A data set has no names that a table could give, but a folder has.
void TruthMatcher::check_rows_are_in_order(const Table& table) const {
    for (std::size_t column = 0; column < table.width(); ++column) {
        const auto number = [column](const Row& row) { return whole_number(row[column]); };
        const bool numeric = std::ranges::all_of(
            table.rows, [&](const Row& row) { return number(row).has_value(); });
        const Title title = kind_of(table, column);
        const bool untitled = table.header.empty() || (table.title(column).empty() && column == 0);
        const bool identifies =
            has_samples(title) ||
            (!has_classes(title) && (untitled || title == Title::Name || column == 0) &&
             std::ranges::none_of(table.rows,
                                  [&](const Row& row) { return classes_.has(row[column]); }));
        if (!identifies || is_counter(table, column)) {
            continue;
        }
        if (is_folder()) {
            fail("{} has no line for the sample {}", path_, printable(samples_[0].name));
        }
        // A mapping's keys have no order.
        if (numeric ? !std::ranges::is_sorted(table.rows, {}, number)
                    : table.is_document && table.header.empty()) {
            fail(
                "{}: column {} does not number the samples from 0 or 1, so the rows' order is in "
                "doubt",
                path_, column + 1);
        }
    }
}

TruthMatcher::Classes TruthMatcher::read_classes(const Table& table, const Rows& rows,
                                                 std::optional<std::size_t> sample_column) const {
    // The columns with the best claim: by their titles, or else by not counting rows.
    std::vector<std::size_t> columns;
    int best_rank = -1;
    for (std::size_t column = 0; column < table.width(); ++column) {
        const Title title = kind_of(table, column);
        const int rank = has_classes(title)          ? 3
                         : has_samples(title)        ? 0
                         : is_counter(table, column) ? 1
                                                     : 2;
        if (column != sample_column && rank > best_rank) {
            best_rank = rank;
            columns.clear();
        }
        if (column != sample_column && rank == best_rank) {
            columns.push_back(column);
        }
    }
    if (best_rank <= 0) {
        fail("{} has no column of classes; give it the title 'class'", path_);
    }
    const auto is_class_in = [&](std::size_t column) {
        return std::ranges::count_if(rows,
                                     [&](const Row* row) { return classes_.has((*row)[column]); });
    };
    std::ranges::stable_sort(columns, std::greater(), is_class_in);
    std::optional<Classes> classes;
    for (const std::size_t column : columns) {
        if (classes && 2 * is_class_in(column) <= std::ssize(rows)) {
            break;
        }
        std::vector<ClassIndex::Entry> entries;
        for (const Row* row : rows) {
            entries.push_back({(*row)[column], place_of(path_, *row)});
        }
        const Classes found = classes_.find_all(entries);
        if (classes && classes != found) {
            fail("{}: columns {} and {} could each be the class; give only one the title 'class'",
                 path_, columns[0] + 1, column + 1);
        }
        classes = found;
    }
    return *classes;
}

void TruthMatcher::check_count(std::size_t count) const {
    if (count == 0) {
        fail("{} is empty; give a class for each sample", path_);
    }
    if (count != samples_.size()) {
        fail(
            "{} has {} classes, but there are {} samples; give one for each in order, or lines of "
            "the form SAMPLE,CLASS{}",
            path_, count, samples_.size(),
            count == samples_.size() + 1 ? ", and a header that is no number" : "");
    }
}

TruthMatcher::Classes TruthMatcher::in_order(const std::vector<ClassIndex::Entry>& entries) const {
    check_count(entries.size());
    return sorted(classes_.find_all(entries));
}

TruthMatcher::Classes TruthMatcher::sorted(const Classes& listed) const {
    if (!is_folder() || order_ == Order::Text) {
        return listed;
    }
    std::vector<std::pair<std::string, std::size_t>> keys;
    keys.reserve(samples_.size());
    for (const Sample& sample : samples_) {
        keys.emplace_back(numeric_key(sample.name), keys.size());
    }
    std::ranges::sort(keys);
    Classes classes(listed.size());
    for (std::size_t i = 0; i < listed.size(); ++i) {
        classes[keys[i].second] = listed[i];
    }
    for (std::size_t i = 0; order_ == Order::Unknown && classes != listed; ++i) {
        if (keys[i].second != i) {
            fail(
                "{}: the samples' order is in doubt; give --order numeric if {} comes before {}, "
                "or --order text if it comes after",
                path_, printable(samples_[keys[i].second].name), printable(samples_[i].name));
        }
    }
    return classes;
}

}  // namespace npu::cli

// SPDX-License-Identifier: MIT
// Which rows and columns of a table of truth mean what.
#pragma once

#include "tools/npu/io/class_index.hpp"
#include "tools/npu/io/sample_index.hpp"
#include "tools/npu/io/table.hpp"
#include "tools/npu/io/truth.hpp"

namespace npu::cli {

class TruthMatcher {
public:
    using Classes = std::vector<std::size_t>;  // one for each sample

    // `samples` must outlive it.
    TruthMatcher(std::string path, Order order, const std::vector<Sample>& samples,
                 ClassIndex classes);

    Classes from_text(const std::string& text) const;
    Classes from_table(Table table) const;
    Classes in_order(const std::vector<ClassIndex::Entry>& entries) const;

private:
    using Rows = std::vector<const Row*>;  // one for each sample

    Classes from_list(std::vector<Row> rows) const;
    void drop_default_header(Table& table) const;
    Table split_after_samples(const std::vector<Row>& lines) const;
    std::optional<std::size_t> find_sample_column(Table& table) const;
    Rows rows_by_sample(const Table& table, std::size_t column) const;
    void check_rows_are_in_order(const Table& table) const;
    Classes read_classes(const Table& table, const Rows& rows,
                         std::optional<std::size_t> sample_column) const;
    void check_count(std::size_t count) const;
    Classes sorted(const Classes& listed) const;
    bool is_folder() const;

    std::string path_;
    Order order_;
    const std::vector<Sample>& samples_;
    SampleIndex index_;
    ClassIndex classes_;
};

}  // namespace npu::cli

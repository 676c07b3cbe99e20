// SPDX-License-Identifier: MIT
// The samples that -i names, as the values of a session's inputs, and their true classes.
#pragma once

#include <memory>

#include "tools/npu/inputs.hpp"
#include "tools/npu/io/samples.hpp"
#include "tools/npu/results/reader.hpp"

namespace npu::cli {

// Gives each input its own -i, where one archive serves them all. Throws unless the flags that
// describe the inputs suit the model.
void fit_arguments(RunArguments& arguments, const Session& session);

class Feed {
public:
    Feed(const RunArguments& arguments, Session& session);

    const Metadata& metadata() const { return metadata_; }
    const std::vector<Sample>& samples() const { return samples_; }
    bool is_folder() const { return is_folder_; }

    // Takes each file to hold any number of samples. A folder stays as it is.
    void open_data_sets();
    void number_samples(std::size_t count);

    std::unique_ptr<const ResultReader> make_reader() const;
    // A class for each sample, from --truth or from sub-folders; or none.
    std::vector<std::size_t> read_truth(const ResultReader& reader) const;

    // Gives the session the sample's shapes too. With no -i the values are random.
    std::vector<Bytes> read(std::size_t index);

private:
    void fit_shapes(const std::vector<std::string>& files, bool are_stacks);
    std::vector<std::size_t> classes_in(const std::string& path, const ResultReader& reader) const;

    const RunArguments& arguments_;
    Session& session_;
    Metadata metadata_;
    std::vector<Sample> samples_;
    bool is_folder_;
    std::vector<DataSet> data_sets_;  // one for each input, or none
};

}  // namespace npu::cli

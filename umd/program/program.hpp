// SPDX-License-Identifier: MIT
// A compiled model: all that the runtime needs to run it as one job.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "umd/graph/graph.hpp"
#include "umd/graph/support.hpp"

namespace npu::umd {

// The job's region table: these two, then one region for each of Program::tensors, one for the
// kernels' report if it has any kernel, and one for each of Program::shared.
inline constexpr std::uint32_t kConstantsRegion = 0;
inline constexpr std::uint32_t kScratchRegion = 1;
inline constexpr std::uint32_t kFirstTensorRegion = 2;

// Of the report region, nearly all of which is for what the kernels of one run print.
inline constexpr std::uint64_t kReportBytes = 64 << 10;

inline constexpr std::size_t kMaxStreamBytes = std::size_t{1} << 28;

// A node of the compiled graph. A command's tag is the index of the layer that it belongs to.
struct Layer {
    std::string name;
    std::string kind;
    Placement placement = Placement::Device;
    std::string reason;  // why it is not on the device

    std::uint64_t sram_bytes = 0;     // in use while it runs
    std::uint64_t weight_bytes = 0;   // constants that it streams in
    std::uint64_t scratch_bytes = 0;  // of the scratch region, in use while it runs
    // The size of its weights in the model and in the program; 0 for a layer without any.
    std::uint64_t model_weight_bytes = 0;
    std::uint64_t stored_weight_bytes = 0;
    // What lossy storage did to them: the error's root mean square over the weights' own.
    float weight_error = 0;
    // A layer checks its data by gathering with an index that is out of range if they are bad. This
    // then says what was wrong with them.
    std::string check;

    // Of a layer that runs on the kernel cores: its index in Program::kernel_files, and the cycles
    // that the job's budget allows each of its launches.
    std::int32_t kernel_file = -1;
    std::uint64_t launch_budget = 0;
};

// A dense tensor in one of the job's regions.
struct HostOperand {
    TensorInfo info;
    std::uint32_t region = 0;
    std::uint64_t offset = 0;
};

// Detection post-processing that an older stored program leaves to the host. The compiler makes
// none. The runtime runs these in order once the job has succeeded.
struct HostStep {
    std::string kind;
    Attributes attributes;
    std::vector<HostOperand> inputs;
    std::vector<HostOperand> outputs;
};

// The results of detection post-processing, as indices among a program's outputs.
struct DetectorOutputs {
    std::uint32_t class_count;
    std::uint32_t boxes;
    std::uint32_t classes;
    std::uint32_t scores;
    std::uint32_t count;
};

// Constant bytes of which a device keeps one copy, however many programs use them.
struct SharedBlock {
    Digest name;  // equal for two blocks only if their bytes are
    std::uint64_t size;
    std::function<void(std::span<std::byte>)> write;  // is given zeros
};

inline constexpr std::uint32_t kDefaultLoopLimit = 1 << 16;

struct Program {
    // What it asks of the device.
    std::uint32_t command_set_version = 0;
    std::uint32_t features = 0;
    std::uint32_t sram_bytes = 0;

    SharedBytes stream;     // never empty
    SharedBytes constants;  // may be empty
    std::vector<SharedBlock> shared;
    // The passes that the budget of a job allows a loop, if the data decide how many it takes.
    std::uint32_t loop_limit = kDefaultLoopLimit;
    // Need not be initialised, and carries nothing from run to run. May be 0.
    std::uint64_t scratch_bytes = 0;

    // The inputs, then the outputs, then the states. An output may be bound exactly where an input
    // is. Tensors need no alignment, and one with no elements needs no memory.
    std::vector<TensorInfo> tensors;
    std::vector<Layer> layers;
    std::vector<HostStep> host_steps;
    std::vector<SharedBytes> kernel_files;  // as `npu cc` made them
    std::optional<DetectorOutputs> detector;

    std::uint32_t report_region() const { return kFirstTensorRegion + tensors.size(); }
    std::uint32_t first_shared_region() const {
        return report_region() + (kernel_files.empty() ? 0 : 1);
    }
};

// The part of Program::tensors that has this role.
std::span<const TensorInfo> with_role(std::span<const TensorInfo> tensors, TensorRole role);

// Sets a state's memory, of state.byte_size() bytes, to the value that it has before the first run.
void reset_state(const TensorInfo& state, std::span<std::byte> memory);

// Throws Unsupported, naming both values, if a device with these properties cannot run the program.
void check_runs_on(const Program& program, std::uint32_t command_set_version,
                   std::uint32_t features, std::uint32_t sram_bytes);

}  // namespace npu::umd

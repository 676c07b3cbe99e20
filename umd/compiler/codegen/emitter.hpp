// SPDX-License-Identifier: MIT
#pragma once

#include <hw/command_cost.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "umd/compiler/codegen/staging.hpp"
#include "umd/compiler/plan/plan.hpp"
#include "umd/program/program.hpp"

namespace npu::umd {

// A view whose buffer has a place: `offset` counts from the start of the region.
struct Placed : View {
    std::uint32_t region = NPU_REGION_SRAM;

    bool in_sram() const { return region == NPU_REGION_SRAM; }
    std::uint32_t sram_address() const {
        return present() ? static_cast<std::uint32_t>(offset) : NPU_SRAM_NONE;
    }
    // These use the last NPU_DIMS dimensions.
    npu_dma_operand dma_operand() const;
    npu_block block() const;
    void write_extent(__u32 (&extent)[NPU_DIMS]) const;
    // Of the last three dimensions.
    npu_feature_map feature_map() const;
};

// Gives views of one shape NPU_DIMS dimensions or more, then a last one of bytes that are
// contiguous in all of them. `along` changes shape with them, and must be constant within such a
// run.
void split_into_runs(const std::vector<View*>& views, View* along = nullptr);

// Collects a program's stream and constants.
class Emitter {
public:
    // What one kernel used.
    struct Usage {
        std::int64_t sram_bytes = 0;
        std::int64_t streamed_bytes = 0;  // of constants
        std::int64_t stored_bytes = 0;    // that it added to the constants
        std::uint64_t launch_budget = 0;  // Layer::launch_budget
    };

    // Constant bytes in the program, which may be compressed.
    struct Stored {
        std::int64_t offset;
        std::int64_t size;
        bool compressed;
        std::uint32_t region = kConstantsRegion;
    };
    using Writer = std::function<void(std::span<std::byte>)>;

    struct Options {
        std::int64_t sram_bytes;
        npu_cost_config costs;
        std::int64_t least_room = 0;  // that any kernel has for its tiles
        std::uint32_t report_region = 0;
        std::uint32_t first_shared_region = 0;
        bool share_weights = false;
        bool compress_weights;
        bool double_buffer;
        bool prefetch;
    };

    Emitter(const Plan& plan, const Options& options);

    const Plan& plan() const { return plan_; }
    const Options& options() const { return options_; }
    const npu_cost_config& costs() const { return options_.costs; }
    bool double_buffers() const { return options_.double_buffer; }
    Staging& staging() { return staging_; }

    // Starts a kernel, which may stage tiles in the SRAM above `sram_top`.
    void begin(std::uint32_t tag, std::int64_t sram_top, bool is_in_loop = false);
    bool is_in_loop() const { return is_in_loop_; }
    Usage usage() const {
        return {staging_.used(), streamed_bytes_, stored_bytes() - stored_before_, launch_budget_};
    }

    // A constant's buffer joins the program when this first sees it.
    Placed locate(const View& view);
    // `write` fills zeroed bytes. They are compressed if that is asked for and makes them smaller.
    Stored store_weights(std::int64_t size, const Writer& write);
    // Stores what `write` makes of a constant, once for each `layout`, which must say all else that
    // the bytes depend on. If they are shared, `write` is called when the program is loaded.
    Stored store_whole(const SharedBytes& source, const Integers& layout, std::int64_t size,
                       Writer write);
    // Of constants that a command reads straight from memory.
    void count_streamed(std::int64_t bytes) { streamed_bytes_ += bytes; }
    void allow_each_launch(std::uint64_t cycles) { launch_budget_ = cycles; }
    void load_weights(const Stored& weights, const Placed& destination);

    template <typename Command>
    void emit(npu_opcode opcode, Command command) {
        command.header = {static_cast<__u16>(opcode), sizeof command, tag_};
        append(std::as_bytes(std::span(&command, 1)));
    }
    // Its target is the number of a label, which may come later.
    void emit_branch(const npu_cmd_branch& command);
    void place_label(std::uint32_t number);
    // Views of one shape and any rank, at least one in SRAM, of at most NPU_MAX_DMA_BYTES.
    void copy(Placed source, Placed destination);
    // Fails at once if this many more commands cannot fit in a stream.
    void expect_commands(double count) const;

    // A program asks no more of a device than it must.
    void need_command_set(std::uint32_t version) { command_set_ = std::max(command_set_, version); }
    std::uint32_t command_set() const { return command_set_; }

    std::vector<SharedBlock> take_shared() { return std::move(shared_); }
    SharedBytes take_stream();
    SharedBytes take_constants();

private:
    // Gives the bytes' offset. The same bytes are stored once.
    std::int64_t store(std::int64_t size, const Writer& write);
    std::int64_t store(std::span<const std::byte> bytes);
    std::int64_t stored_bytes() const { return std::ssize(constants_) + shared_bytes_; }
    bool holds_constants(std::uint32_t region) const;
    void append(std::span<const std::byte> command);
    void copy_runs(const Placed& source, const Placed& destination);
    bool extend_last_load(const npu_cmd_copy& next);

    const Plan& plan_;
    Options options_;
    Staging staging_;
    std::vector<std::byte> stream_;
    std::vector<std::byte> constants_;
    std::unordered_map<std::uint64_t, std::size_t> constant_by_hash_;
    std::unordered_map<BufferId, Stored> constant_by_buffer_;
    std::map<std::pair<const std::byte*, Integers>, Stored> wholes_;
    std::vector<SharedBlock> shared_;
    std::int64_t shared_bytes_ = 0;
    std::uint32_t command_set_ = 1;
    bool is_in_loop_ = false;
    std::vector<std::uint32_t> labels_;  // their offsets in the stream
    std::vector<std::size_t> branches_;  // and those of the branches
    std::uint32_t tag_ = 0;
    bool ends_with_load_ = false;  // the kernel's last command so far loads one run of constants
    std::int64_t streamed_bytes_ = 0;
    std::int64_t stored_before_ = 0;
    std::uint64_t launch_budget_ = 0;
};

}  // namespace npu::umd

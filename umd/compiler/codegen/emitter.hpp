// SPDX-License-Identifier: MIT
#pragma once

#include <hw/command_cost.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "umd/compiler/codegen/staging.hpp"
#include "umd/compiler/plan/plan.hpp"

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
    };

    // Constant bytes in the program, which may be compressed.
    struct Stored {
        std::int64_t offset;
        std::int64_t size;
        bool compressed;
    };
    using Writer = std::function<void(std::span<std::byte>)>;

    struct Options {
        std::int64_t sram_bytes;
        npu_cost_config costs;
        bool compress_weights;
        bool double_buffer;
        bool prefetch;
    };

    Emitter(const Plan& plan, const Options& options);

    const Plan& plan() const { return plan_; }
    const npu_cost_config& costs() const { return options_.costs; }
    bool double_buffers() const { return options_.double_buffer; }
    Staging& staging() { return staging_; }

    // Starts a kernel, which may stage tiles in the SRAM above `sram_top`.
    void begin(std::uint32_t tag, std::int64_t sram_top);
    Usage usage() const {
        return {staging_.used(), streamed_bytes_, std::ssize(constants_) - constants_before_};
    }

    // A constant's buffer joins the program when this first sees it.
    Placed locate(const View& view);
    // `write` fills zeroed bytes. They are compressed if that is asked for and makes them smaller.
    Stored store_weights(std::int64_t size, const Writer& write);
    void load_weights(const Stored& weights, const Placed& destination);

    template <typename Command>
    void emit(npu_opcode opcode, Command command) {
        command.header = {static_cast<__u16>(opcode), sizeof command, tag_};
        append(std::as_bytes(std::span(&command, 1)));
    }
    // Views of one shape and any rank, at least one in SRAM, of at most NPU_MAX_DMA_BYTES.
    void copy(Placed source, Placed destination);
    // Fails at once if this many more commands cannot fit in a stream.
    void expect_commands(double count) const;

    SharedBytes take_stream();
    SharedBytes take_constants();

private:
    // Gives the bytes' offset. The same bytes are stored once.
    std::int64_t store(std::int64_t size, const Writer& write);
    std::int64_t store(std::span<const std::byte> bytes);
    void append(std::span<const std::byte> command);
    void copy_runs(const Placed& source, const Placed& destination);
    bool extend_last_load(const npu_cmd_copy& next);

    const Plan& plan_;
    Options options_;
    Staging staging_;
    std::vector<std::byte> stream_;
    std::vector<std::byte> constants_;
    std::unordered_map<std::uint64_t, std::size_t> constant_by_hash_;
    std::unordered_map<BufferId, std::int64_t> constant_by_buffer_;
    std::uint32_t tag_ = 0;
    bool ends_with_load_ = false;  // the kernel's last command so far loads one run of constants
    std::int64_t streamed_bytes_ = 0;
    std::int64_t constants_before_ = 0;
};

}  // namespace npu::umd

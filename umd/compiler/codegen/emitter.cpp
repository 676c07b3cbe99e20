// SPDX-License-Identifier: MIT
#include "umd/compiler/codegen/emitter.hpp"

#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "umd/common/error.hpp"
#include "umd/compiler/codegen/weight_compression.hpp"
#include "umd/compiler/plan/allocate.hpp"
#include "umd/program/program.hpp"

namespace npu::umd {
namespace {

// A smaller constant is not worth a region of its own.
constexpr std::int64_t kLeastSharedBytes = 4096;

template <typename Field>
void write_last(const std::vector<std::int64_t>& values, Field (&fields)[NPU_DIMS]) {
    std::transform(values.end() - NPU_DIMS, values.end(), fields,
                   [](std::int64_t value) { return static_cast<Field>(value); });
}

}  // namespace

npu_dma_operand Placed::dma_operand() const {
    npu_dma_operand operand{.region = region, .offset = static_cast<__u64>(offset)};
    write_last(strides, operand.stride);
    return operand;
}

npu_block Placed::block() const {
    npu_block result{.address = sram_address()};
    write_last(strides, result.stride);
    return result;
}

void Placed::write_extent(__u32 (&extent)[NPU_DIMS]) const {
    write_last(shape, extent);
}

npu_feature_map Placed::feature_map() const {
    const auto field = [&](const std::vector<std::int64_t>& values, std::size_t from_end) {
        return static_cast<__u32>(values[rank() - from_end]);
    };
    return {sram_address(),  field(shape, 3),   field(shape, 2),
            field(shape, 1), field(strides, 3), field(strides, 2)};
}

void split_into_runs(const std::vector<View*>& views, View* along) {
    const std::int64_t size = size_of(views[0]->type);
    std::vector<View*> all = views;
    for (View* view : views) {
        view->shape.push_back(size);
        view->strides.push_back(1);
        view->type = DataType::UInt8;
    }
    if (along) {
        *along = along->with_axis(along->rank(), size);
        all.push_back(along);
    }
    coalesce(all, NPU_DIMS + 1);
    // Single bytes that are not neighbours have lost their dimension.
    const bool is_run =
        std::ranges::all_of(views, [](View* v) { return v->strides.back() == 1; }) &&
        (!along || along->strides.back() == 0);
    for (View* view : is_run ? std::vector<View*>{} : all) {
        *view = view->with_axis(view->rank());
    }
}

Emitter::Emitter(const Plan& plan, const Options& options)
    : plan_(plan), options_(options), staging_(options.sram_bytes, options.prefetch) {
    // Growing by doubling would at times hold the weights three times over.
    std::int64_t estimate = 0;
    for (const Buffer& buffer : plan.buffers) {
        estimate += buffer.kind == Buffer::Kind::Constant && !options.share_weights
                        ? buffer.size + kAlignment
                        : 0;
    }
    constants_.reserve(std::min(estimate + estimate / 4, kMaxTensorBytes));
}

void Emitter::begin(std::uint32_t tag, std::int64_t sram_top, bool is_in_loop) {
    is_in_loop_ = is_in_loop;
    tag_ = tag;
    ends_with_load_ = false;
    staging_.begin(sram_top);
    streamed_bytes_ = 0;
    launch_budget_ = 0;
    stored_before_ = stored_bytes();
}

Placed Emitter::locate(const View& view) {
    const Buffer& buffer = plan_.buffer(view);
    Placed placed{view, buffer.region};
    if (buffer.kind != Buffer::Kind::Constant) {
        placed.offset += buffer.offset;
        return placed;
    }
    const auto [entry, is_new] = constant_by_buffer_.try_emplace(view.buffer);
    if (is_new) {
        entry->second = store_whole(buffer.data, {}, buffer.size,
                                    [data = buffer.data](std::span<std::byte> to) {
                                        std::copy_n(data.bytes.data(), to.size(), to.data());
                                    });
    }
    placed.region = entry->second.region;
    placed.offset += entry->second.offset;
    return placed;
}

Emitter::Stored Emitter::store_whole(const SharedBytes& source, const Integers& layout,
                                     std::int64_t size, Writer write) {
    Integers recipe = concatenated({size}, layout);
    const auto [entry, is_new] = wholes_.try_emplace({source.bytes.data(), recipe});
    const std::size_t region = options_.first_shared_region + shared_.size();
    if (!is_new) {
        return entry->second;
    }
    if (!options_.share_weights || size < kLeastSharedBytes || region == NPU_MAX_REGIONS) {
        return entry->second = {store(size, write), size, false};
    }
    const Digest content = source.digest();
    recipe.insert(recipe.end(), content.begin(), content.end());
    shared_.push_back({digest_of(std::as_bytes(std::span(recipe))),
                       static_cast<std::uint64_t>(size), std::move(write)});
    shared_bytes_ += size;
    return entry->second = {0, size, false, static_cast<std::uint32_t>(region)};
}

bool Emitter::holds_constants(std::uint32_t region) const {
    return region == kConstantsRegion || region - options_.first_shared_region < shared_.size();
}

std::int64_t Emitter::store(std::int64_t size, const Writer& write) {
    const std::size_t end = constants_.size();
    constants_.resize(end + round_up(size, kAlignment));
    const auto added = std::span(constants_).subspan(end);
    write(added.first(size));

    std::size_t offset =
        constant_by_hash_.try_emplace(XXH3_64bits(added.data(), added.size()), end).first->second;
    if (offset + added.size() <= end &&
        std::equal(added.begin(), added.end(), &constants_[offset])) {
        constants_.resize(end);
    } else {
        offset = end;
    }
    return static_cast<std::int64_t>(offset);
}

std::int64_t Emitter::store(std::span<const std::byte> bytes) {
    return store(std::ssize(bytes), [&](std::span<std::byte> to) {
        std::copy_n(bytes.data(), bytes.size(), to.data());
    });
}

Emitter::Stored Emitter::store_weights(std::int64_t size, const Writer& write) {
    if (!options_.compress_weights) {
        return {store(size, write), size, false};
    }
    std::vector<std::byte> plain(size);
    write(plain);
    const std::vector<std::byte> compressed = compress_weights(plain);
    const std::vector<std::byte>& smaller = compressed.size() < plain.size() ? compressed : plain;
    return {store(smaller), std::ssize(smaller), &smaller == &compressed};
}

void Emitter::load_weights(const Stored& weights, const Placed& destination) {
    if (!weights.compressed) {
        Placed source{destination, weights.region};
        source.offset = weights.offset;
        return copy(source, destination);
    }
    streamed_bytes_ += weights.size;
    emit(NPU_OP_DECOMPRESS, npu_cmd_decompress{.offset = static_cast<__u64>(weights.offset),
                                               .region = kConstantsRegion,
                                               .source_size = static_cast<__u32>(weights.size),
                                               .destination = destination.sram_address(),
                                               .size = static_cast<__u32>(destination.shape[0])});
}

void Emitter::copy(Placed source, Placed destination) {
    if (holds_constants(source.region)) {
        streamed_bytes_ += element_count(source.shape) * size_of(source.type);
    }
    split_into_runs({&source, &destination});
    copy_runs(source, destination);
}

void Emitter::copy_runs(const Placed& source, const Placed& destination) {
    if (source.rank() > NPU_DIMS + 1) {
        for (std::int64_t i = 0; i < source.shape[0]; ++i) {
            copy_runs({source.indexed(0, i), source.region},
                      {destination.indexed(0, i), destination.region});
        }
        return;
    }
    const Placed from{source.indexed(NPU_DIMS, 0), source.region};
    const Placed to{destination.indexed(NPU_DIMS, 0), destination.region};
    npu_cmd_copy command{.run = static_cast<__u32>(source.shape.back()),
                         .source = from.dma_operand(),
                         .destination = to.dma_operand()};
    to.write_extent(command.extent);
    const bool plain_load = from.region == kConstantsRegion && npu_positions(command.extent) == 1;
    if (!plain_load || !extend_last_load(command)) {
        emit(NPU_OP_COPY, command);
    }
    ends_with_load_ = plain_load;
}

// A layer's bias, scales and weights mostly lie side by side, in memory and in SRAM.
bool Emitter::extend_last_load(const npu_cmd_copy& next) {
    if (!ends_with_load_) {
        return false;
    }
    npu_cmd_copy last;
    std::byte* stored = &stream_[stream_.size() - sizeof last];
    std::memcpy(&last, stored, sizeof last);
    if (last.source.offset + last.run != next.source.offset ||
        last.destination.offset + last.run != next.destination.offset ||
        last.run + next.run > NPU_MAX_DMA_BYTES) {
        return false;
    }
    last.run += next.run;
    std::memcpy(stored, &last, sizeof last);
    return true;
}

void Emitter::emit_branch(const npu_cmd_branch& command) {
    branches_.push_back(stream_.size());
    emit(NPU_OP_BRANCH, command);
}

void Emitter::place_label(std::uint32_t number) {
    labels_.resize(plan_.labels);
    labels_[number] = static_cast<std::uint32_t>(stream_.size());
}

void Emitter::expect_commands(double count) const {
    if (static_cast<double>(stream_.size()) + count * sizeof(npu_cmd_elementwise) >
        kMaxStreamBytes) {
        fail(ErrorKind::Unsupported,
             "the command stream would pass the limit of {} MiB; compile for a larger SRAM or a "
             "smaller input",
             kMaxStreamBytes >> 20);
    }
}

void Emitter::append(std::span<const std::byte> command) {
    expect_commands(1);
    ends_with_load_ = false;
    stream_.insert(stream_.end(), command.begin(), command.end());
}

SharedBytes Emitter::take_stream() {
    for (const std::size_t offset : branches_) {
        std::byte* target = &stream_[offset + offsetof(npu_cmd_branch, target)];
        std::uint32_t number = 0;
        std::memcpy(&number, target, sizeof number);
        std::memcpy(target, &labels_[number], sizeof number);
    }
    if (stream_.empty()) {
        const npu_cmd_header nop{NPU_OP_NOP, sizeof(npu_cmd_header), 0};
        append(std::as_bytes(std::span(&nop, 1)));
    }
    return SharedBytes::own(std::move(stream_));
}

SharedBytes Emitter::take_constants() {
    return SharedBytes::own(std::move(constants_));
}

}  // namespace npu::umd

// SPDX-License-Identifier: MIT
// Calls a function on the kernel cores for each tile. The device cuts a tile once more, among its
// cores, along an axis that leaves each a dense part of every operand.
#include "umd/compiler/plan/launch.hpp"

#include <hw/kernel_core.h>

#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/compiler/codegen/codegen.hpp"
#include "umd/compiler/host_allowances.hpp"
#include "umd/compiler/plan/allocate.hpp"

namespace npu::umd {
namespace {

using Role = KernelOperand::Role;

// The cycles that a kernel which declares no budget is allowed for each element of its operands.
constexpr std::int64_t kCyclesForAnElement = 256;

// Lays out arguments as RISC-V's ilp32f convention does.
class Arguments {
public:
    explicit Arguments(npu_cmd_launch& command) : command_(command) {}

    void add(const npu_kernel_argument& argument, bool is_real = false) {
        constexpr std::size_t kFloats = NPU_KERNEL_INTEGER_ARGUMENTS;
        constexpr std::size_t kStack = kFloats + NPU_KERNEL_FLOAT_ARGUMENTS;
        if (is_real && floats_ < NPU_KERNEL_FLOAT_ARGUMENTS) {
            command_.argument[kFloats + floats_++] = argument;
        } else {
            command_.argument[words_ < kFloats ? words_ : kStack + words_ - kFloats] = argument;
            ++words_;
        }
    }

private:
    npu_cmd_launch& command_;
    std::size_t words_ = 0;
    std::size_t floats_ = 0;
};

class LaunchGenerator {
public:
    LaunchGenerator(Emitter& emitter, const Kernel& kernel, const kernel::Launch& launch)
        : emitter_(emitter),
          kernel_(kernel),
          launch_(launch),
          declared_(launch.function->declaration),
          tiler_(emitter, axes()) {}

    void run() {
        require_room();
        for (std::size_t i = 0; i < declared_.operands.size(); ++i) {
            slots_.push_back(add_slot(i));
        }
        const auto moved = [this](const TileSize& size) { return moved_bytes(size); };
        tiler_.price([=](const TileSize& size) { return moved(size) / NPU_SRAM_PORT_BYTES; });
        if (!declared_.cuts.empty()) {
            tiler_.limit(moved, std::max(host::kLaunchBytes, 2 * smallest_tile_bytes(kernel_)));
        }

        const SharedBytes& image = launch_.function->file.image;
        image_ = emitter_.store_whole(image, {}, std::ssize(image.bytes), [image](auto to) {
            std::copy_n(image.bytes.data(), to.size(), to.data());
        });
        std::int64_t tiles = 0;
        tiler_.run([&](const Tile& tile) {
            emit(tile);
            ++tiles;
        });
        emitter_.need_command_set(4);
        emitter_.allow_each_launch(divide_up(budget(), tiles));
    }

private:
    std::vector<Axis> axes() const {
        std::vector<Axis> all;
        all.reserve(declared_.cuts.size());
        for (const auto& [axis, granule] : declared_.cuts) {
            all.push_back({.extent = launch_.extents.at(axis), .granule = granule});
        }
        return all.empty() ? std::vector<Axis>{{1}} : all;
    }

    DataType type_of(std::size_t i) const {
        return i < kernel_.inputs.size() ? kernel_.inputs[i].type : *declared_.operands[i].type;
    }

    void require_room() const {
        if (const std::int64_t bytes = smallest_tile_bytes(kernel_);
            bytes > emitter_.staging().room()) {
            fail(ErrorKind::Unsupported,
                 "the kernel {} needs {} bytes of SRAM for its smallest piece, and there are {}; "
                 "let it be cut along more axes, or take a large operand as NPU_MEMORY",
                 declared_.name, bytes, emitter_.staging().room());
        }
    }

    Tiler::Operand add_slot(std::size_t i) {
        const KernelOperand& operand = declared_.operands[i];
        if (operand.role == Role::Scratch) {
            return tiler_.reserve([this, i](const TileSize& size) {
                const Extents extents = extents_of_tile(launch_, size);
                return slot_bytes(declared_, declared_.operands[i], type_of(i), extents) *
                       (is_private(declared_.operands[i]) ? most_cores(extents) : 1);
            });
        }
        std::vector<Reach> reach;
        for (const KernelDimension& dimension : operand.dimensions) {
            const std::optional<std::size_t> cut = cut_of(declared_, dimension);
            reach.push_back({cut ? static_cast<int>(*cut) : Reach::kNone});
        }
        const Need need = operand.in_memory ? Need::Nothing : Need::Packed;
        return operand.role == Role::Input ? tiler_.read(kernel_.inputs[i], reach, need)
                                           : tiler_.write(kernel_.inputs[i], reach, need);
    }

    // Scratch that is cut as the other operands are needs no copy for each core.
    bool is_private(const KernelOperand& operand) const {
        const auto uses_cut = [&](const KernelDimension& dimension) {
            return std::ranges::count(dimension.extent.names(), declared_.cuts[0].axis) != 0;
        };
        return operand.role == Role::Scratch && !declared_.uses_all_cores &&
               !declared_.cuts.empty() &&
               !(declared_.cuts.size() == 1 && !operand.dimensions.empty() &&
                 cut_of(declared_, operand.dimensions[0]) &&
                 std::ranges::count_if(operand.dimensions, uses_cut) == 1);
    }

    // As many as there is ample room for, if each needs scratch of its own.
    std::int64_t most_cores(const Extents& extents) const {
        std::int64_t each = 0;
        for (std::size_t i = 0; i < declared_.operands.size(); ++i) {
            const KernelOperand& operand = declared_.operands[i];
            each += is_private(operand) ? slot_bytes(declared_, operand, type_of(i), extents) : 0;
        }
        const std::int64_t spare = (emitter_.staging().room() - smallest_tile_bytes(kernel_)) / 2;
        return each == 0 ? NPU_MAX_CORES : std::min<std::int64_t>(1 + spare / each, NPU_MAX_CORES);
    }

    std::int64_t moved_bytes(const TileSize& size) const {
        const Extents extents = extents_of_tile(launch_, size);
        std::int64_t bytes = 0;
        for (std::size_t i = 0; i < kernel_.inputs.size(); ++i) {
            const KernelOperand& operand = declared_.operands[i];
            bytes += operand.in_memory ? 0 : slot_bytes(declared_, operand, type_of(i), extents);
        }
        return bytes;
    }

    std::int64_t budget() const {
        if (declared_.budget) {
            return std::max<std::int64_t>(declared_.budget->evaluate(launch_.extents), 0);
        }
        std::int64_t elements = 0;
        for (const View& view : kernel_.inputs) {
            elements += view.present() ? element_count(view.shape) : 0;
        }
        return elements * kCyclesForAnElement;
    }

    // The bytes between two items of a cut in a tile of an operand; 0 if it lacks the axis, and
    // nothing if the items are not one after another.
    std::optional<std::int64_t> step_of(std::size_t i, std::size_t cut,
                                        const Extents& extents) const {
        const KernelOperand& operand = declared_.operands[i];
        if (is_private(operand)) {
            return 0;
        }
        const Shape shape = KernelDeclaration::shape_of(operand, extents);
        for (std::size_t d = 0; d < shape.size(); ++d) {
            if (cut_of(declared_, operand.dimensions[d]) == cut) {
                return element_count(dimensions(shape, 0, d)) > 1
                           ? std::nullopt
                           : std::optional(element_count(dimensions(shape, d + 1, shape.size())) *
                                           size_of(type_of(i)));
            }
        }
        return 0;
    }

    // How the cores share a tile.
    struct Split {
        std::optional<std::size_t> cut;
        std::vector<std::int64_t> steps;  // for each operand
        std::int64_t items = 1;
        std::int64_t granule = 1;
    };

    Split split(const Tile& tile, const Extents& extents) const {
        Split best{.steps = std::vector<std::int64_t>(declared_.operands.size())};
        if (declared_.uses_all_cores) {
            best.items = NPU_MAX_CORES;
            return best;
        }
        for (std::size_t cut = 0; cut < declared_.cuts.size(); ++cut) {
            Split each{cut, {}, tile[cut].size, declared_.cuts[cut].granule};
            for (std::size_t i = 0; i < declared_.operands.size(); ++i) {
                if (const auto step = step_of(i, cut, extents)) {
                    each.steps.push_back(*step);
                }
            }
            if (each.steps.size() == declared_.operands.size() &&
                divide_up(each.items, each.granule) > divide_up(best.items, best.granule)) {
                best = std::move(each);
            }
        }
        // Parts that share no line of SRAM let the emulator's threads run undisturbed.
        const auto is_ragged = [&](std::int64_t step) { return step * best.granule % kAlignment; };
        while (2 * best.granule * NPU_MAX_CORES <= best.items &&
               std::ranges::any_of(best.steps, is_ragged)) {
            best.granule *= 2;
        }
        return best;
    }

    void emit(const Tile& tile) {
        TileSize size;
        for (const Range& range : tile) {
            size.push_back(range.size);
        }
        const Extents extents = extents_of_tile(launch_, size);
        // The first tile is a whole one, and that is what scratch has room for.
        if (whole_.empty()) {
            whole_ = extents;
        }
        const Split shared = split(tile, extents);
        npu_cmd_launch command{.offset = static_cast<__u64>(image_.offset),
                               .region = image_.region,
                               .report = emitter_.options().report_region,
                               .image = launch_.function->file.layout,
                               .entry = launch_.function->entry,
                               .items = static_cast<__u32>(shared.items),
                               .granule = static_cast<__u32>(shared.granule),
                               .cores = static_cast<__u32>(most_cores(whole_))};
        for (std::size_t i = 0; i < slots_.size(); ++i) {
            command.operand[i] = operand(i, shared.steps[i], extents);
        }
        Arguments arguments(command);
        for (std::size_t i = 0; i < declared_.parameters.size(); ++i) {
            const KernelParameter& parameter = declared_.parameters[i];
            if (parameter.kind == KernelParameter::Kind::Operand) {
                add_operand(arguments, command, parameter, shared);
            } else {
                arguments.add(scalar(parameter, launch_.values[i], tile, shared),
                              parameter.is_real);
            }
        }
        emitter_.count_streamed(image_.size);
        emitter_.emit(NPU_OP_LAUNCH, command);
    }

    npu_kernel_operand operand(std::size_t i, std::int64_t step, const Extents& extents) const {
        const KernelOperand& declared = declared_.operands[i];
        const Placed& placed = tiler_[slots_[i]];
        std::int64_t size =
            element_count(KernelDeclaration::shape_of(declared, extents)) * size_of(type_of(i));
        npu_operand_use use = declared.role == Role::Input ? NPU_USE_INPUT
                              : declared.role == Role::Output && !declared.in_memory
                                  ? NPU_USE_OUTPUT
                                  : NPU_USE_SCRATCH;
        if (is_private(declared)) {
            use = NPU_USE_PRIVATE;
            step = slot_bytes(declared_, declared, type_of(i), whole_);
            size = step * most_cores(whole_);
        }
        if (!placed.present() || !placed.in_sram() || size == 0) {
            return {};
        }
        return {placed.sram_address(), static_cast<__u32>(size), static_cast<__u32>(step), use};
    }

    void add_operand(Arguments& arguments, const npu_cmd_launch& command,
                     const KernelParameter& parameter, const Split& shared) const {
        const std::size_t i =
            std::ranges::find(declared_.operands, parameter.name, &KernelOperand::name) -
            declared_.operands.begin();
        const npu_kernel_operand& operand = command.operand[i];
        if (!declared_.operands[i].in_memory) {
            return arguments.add(
                {NPU_KERNEL_SRAM_BASE + operand.address, operand.step,
                 operand.use == NPU_USE_PRIVATE ? NPU_ARGUMENT_CORE : NPU_ARGUMENT_FIRST});
        }
        const Placed& placed = tiler_[slots_[i]];
        refuse_if(placed.offset + shared.steps[i] * shared.items > UINT32_MAX,
                  "an NPU_MEMORY operand that lies beyond 4 GiB of its region");
        arguments.add({placed.region});
        arguments.add({static_cast<__u32>(placed.offset), static_cast<__u32>(shared.steps[i])});
    }

    npu_kernel_argument scalar(const KernelParameter& parameter, std::uint32_t value,
                               const Tile& tile, const Split& shared) const {
        const std::size_t cut =
            std::ranges::find(declared_.cuts, parameter.name, &KernelCut::axis) -
            declared_.cuts.begin();
        const bool is_split = shared.cut == cut;
        if (cut < declared_.cuts.size() && parameter.kind == KernelParameter::Kind::Extent) {
            return is_split ? npu_kernel_argument{0, 1, NPU_ARGUMENT_COUNT}
                            : npu_kernel_argument{static_cast<__u32>(tile[cut].size)};
        }
        if (cut < declared_.cuts.size() && parameter.kind == KernelParameter::Kind::Start) {
            return {static_cast<__u32>(tile[cut].begin), is_split ? 1U : 0U, NPU_ARGUMENT_FIRST};
        }
        return {value};
    }

    Emitter& emitter_;
    const Kernel& kernel_;
    const kernel::Launch& launch_;
    const KernelDeclaration& declared_;
    Tiler tiler_;
    std::vector<Tiler::Operand> slots_;  // for each of the declaration's operands
    Emitter::Stored image_{};
    Extents whole_;
};

}  // namespace

void generate(Emitter& emitter, const Kernel& kernel, const kernel::Launch& launch) {
    LaunchGenerator(emitter, kernel, launch).run();
}

}  // namespace npu::umd

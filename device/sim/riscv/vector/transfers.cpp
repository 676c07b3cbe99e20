// SPDX-License-Identifier: MIT
// Vector loads and stores. Every element is checked before any is moved, so an instruction that
// stops has had no effect.
#include <algorithm>

#include "device/sim/riscv/vector/handlers.hpp"
#include "device/sim/riscv/vector/registers.hpp"

namespace npu::sim::riscv {
namespace {

using enum VectorOperation;

// Where these bytes are, if that is one place and nothing forbids any of them.
std::byte* reach_all(const Context& context, Word address, std::uint64_t size, bool writes) {
    std::byte* place = context.locate(address, size, writes);
    return place != nullptr && context.owns(address, size, writes) ? place : nullptr;
}

// Of `count` segments, each of `fields` values of T.
template <typename T>
class Transfer {
public:
    Transfer(Context& context, const VectorInstruction& v, Word count, Word fields)
        : context_(context), v_(v), active_(context, v.masked), count_(count), fields_(fields) {}

    bool execute() {
        const Word base = context_.hart.x[v_.rs1];
        const Word stride = v_.operation == Strided ? context_.hart.x[v_.rs2] : fields_ * kSize;
        if (v_.operation != Indexed && stride == kSize && fields_ == 1 && !v_.masked &&
            base % kSize == 0) {
            if (std::byte* place = reach_all(context_, base, count_ * kSize, v_.stores)) {
                return copy_block(base, place);
            }
        }
        if (v_.operation == Indexed) {
            // A load may write over its indices.
            const std::byte* indices = context_.group(v_.rs2);
            with_type(v_.width, [&](auto type) {
                list_addresses([&](Word i) { return base + get<decltype(type)>(indices, i); });
            });
        } else {
            list_addresses([&](Word i) { return base + i * stride; });
        }
        return move_within_one_place() || move_one_by_one();
    }

private:
    static constexpr Word kSize = sizeof(T);

    bool copy_block(Word address, std::byte* place) {
        if (!context_.tell_watcher(address, count_ * kSize, v_.stores)) {
            return false;
        }
        std::byte* group = context_.group(v_.rd);
        std::memcpy(v_.stores ? place : group, v_.stores ? group : place, count_ * kSize);
        return true;
    }

    template <typename Function>
    void list_addresses(Function address_of) {
        Word lowest = ~Word{0}, highest = 0, all_bits = 0;
        for (Word i = 0, count = count_; i < count; ++i) {
            const Word address = address_of(i);
            addresses_[i] = address;
            lowest = std::min(lowest, address);
            highest = std::max(highest, address);
            all_bits |= address;
        }
        lowest_ = lowest;
        extent_ = std::uint64_t{highest - lowest} + fields_ * kSize;
        aligned_ = all_bits % kSize == 0;
    }

    template <typename Locate>
    void move(Locate locate) const {
        // Copied, since a store of bytes might change any member for all that a compiler knows.
        const Active active = active_;
        const Word count = count_, fields = fields_;
        const bool stores = v_.stores;
        const std::size_t spacing =
            std::max<std::size_t>(context_.vlmax * kSize, kVectorRegisterBytes);
        std::byte* group = context_.group(v_.rd);
        for (Word i = 0; i < count; ++i) {
            if (!active.has(i)) {
                continue;
            }
            Word field = 0;
            do {
                std::byte* place = locate(addresses_[i] + field * kSize);
                std::byte* element = group + field * spacing + i * kSize;
                std::memcpy(stores ? place : element, stores ? element : place, kSize);
            } while (++field < fields);
        }
    }

    // Checks the whole extent at once. If this gives false it has done nothing, and proves nothing.
    bool move_within_one_place() const {
        const bool costs_more =
            context_.memory.owners != nullptr && extent_ > 4 * kGranuleBytes * count_;
        if (context_.watcher != nullptr || !aligned_ || costs_more) {
            return false;
        }
        std::byte* place = reach_all(context_, lowest_, extent_, v_.stores);
        if (place != nullptr) {
            move([place, lowest = lowest_](Word address) { return place + (address - lowest); });
        }
        return place != nullptr;
    }

    // The first active segment with an address for which `allows` is false, or else the count.
    template <typename Allows>
    Word first_refused(Allows allows) const {
        for (Word i = 0; i < count_; ++i) {
            for (Word field = 0; field < fields_ && active_.has(i); ++field) {
                if (!allows(addresses_[i] + field * kSize)) {
                    return i;
                }
            }
        }
        return count_;
    }

    bool move_one_by_one() {
        const bool writes = v_.stores;
        const Word good = first_refused([&](Word at) { return context_.check(at, kSize, writes); });
        const bool shortens = good < count_;
        if (shortens && (v_.operation != FaultOnlyFirst || good == 0 ||
                         context_.stop.reason != Stop::Reason::Exception)) {
            return false;
        }
        count_ = good;
        if (context_.watcher != nullptr && first_refused([&](Word at) {
                                               return context_.tell_watcher(at, kSize, writes);
                                           }) < good) {
            return false;
        }
        move([&](Word address) { return context_.locate(address, kSize, writes); });
        if (shortens) {
            context_.hart.vl = good;
        }
        return true;
    }

    Context& context_;
    const VectorInstruction& v_;
    Active active_;
    Word count_;
    Word fields_;

    // Of the segments, whether active or not.
    std::array<Word, NPU_KERNEL_VLEN> addresses_;
    Word lowest_ = 0;
    std::uint64_t extent_ = 0;
    bool aligned_ = false;
};

}  // namespace

bool execute_transfer(Context& context, const VectorInstruction& v) {
    const bool whole = v.operation == WholeRegisters;
    const Word count = whole                      ? v.fields * kVectorRegisterBytes >> v.width
                       : v.operation == MaskBytes ? (context.hart.vl + 7) / 8
                                                  : context.hart.vl;
    return count == 0 || with_type(v.operation == Indexed ? context.sew : v.width, [&](auto type) {
               return Transfer<decltype(type)>(context, v, count, whole ? 1 : v.fields).execute();
           });
}

}  // namespace npu::sim::riscv

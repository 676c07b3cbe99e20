// SPDX-License-Identifier: MIT
// The operations that move elements about.
#include <algorithm>

#include "device/sim/riscv/code.hpp"
#include "device/sim/riscv/vector/handlers.hpp"
#include "device/sim/riscv/vector/registers.hpp"

namespace npu::sim::riscv {
namespace {

using enum VectorOperation;

template <typename T>
class Permutation {
public:
    Permutation(Context& context, const VectorInstruction& v)
        : context_(context),
          v_(v),
          active_(context, v.masked),
          vd_(context.group(v.rd)),
          vs2_(context.group(v.rs2)),
          vlmax_(context.vlmax) {}

    void execute() const {
        const Word scalar = context_.scalar(v_);
        const Word vl = active_.end();
        switch (v_.operation) {
        case MoveToFirst: fill(0, 1, scalar); break;
        case Slideup: copy(std::min(scalar, vl), vl, 0); break;
        case Slidedown: {
            const Word offset = std::min(scalar, vlmax_);
            const Word available = std::min(vlmax_ - offset, vl);
            copy(0, available, offset);
            fill(available, vl, 0);
            break;
        }
        case Slide1up:
            fill(0, 1, scalar);
            copy(1, vl, 0);
            break;
        case Slide1down:
            copy(0, vl - 1, 1);
            fill(vl - 1, vl, scalar);
            break;
        case Gather16: gather<std::uint16_t>(); break;
        case Compress: compress(); break;
        default:
            if (v_.source == VectorInstruction::Source::Vector) {
                gather<T>();
            } else {
                fill(0, vl, element(scalar));
            }
        }
    }

private:
    T element(Word index) const { return index < vlmax_ ? get<T>(vs2_, index) : 0; }

    template <typename Function>
    void assign(Word first, Word end, Function value_of) const {
        for (Word i = first; i < end; ++i) {
            if (active_.has(i)) {
                put<T>(vd_, i, value_of(i));
            }
        }
    }

    void fill(Word first, Word end, T value) const {
        assign(first, end, [value](Word) { return value; });
    }

    void copy(Word first, Word end, Word source) const {
        if (v_.masked) {
            assign(first, end, [&](Word i) { return get<T>(vs2_, source + i - first); });
        } else {
            std::memmove(vd_ + first * sizeof(T), vs2_ + source * sizeof(T),
                         (end - first) * sizeof(T));
        }
    }

    template <typename Index>
    void gather() const {
        const std::byte* indices = context_.group(v_.rs1);
        assign(0, active_.end(), [&](Word i) { return element(get<Index>(indices, i)); });
    }

    void compress() const {
        const std::byte* chosen = context_.group(v_.rs1);
        for (Word first = 0, count = 0; first < active_.end(); first += 32) {
            for (Word set = get<Word>(chosen, first / 32) & active_.from<Word>(first); set != 0;
                 set &= set - 1) {
                put(vd_, count++, get<T>(vs2_, first + std::countr_zero(set)));
            }
        }
    }

    const Context& context_;
    const VectorInstruction& v_;
    Active active_;
    std::byte* vd_;
    const std::byte* vs2_;
    Word vlmax_;
};

}  // namespace

bool execute_permutation(Context& context, const VectorInstruction& v) {
    const std::byte* vs2 = context.group(v.rs2);
    if (v.operation == MoveWhole) {
        std::memmove(context.group(v.rd), vs2, v.fields * kVectorRegisterBytes);
    } else if (v.operation == MoveToF) {
        context.hart.f[v.rd] = get<Word>(vs2);
    } else if (v.operation == MoveToX) {
        context.hart.x[destination(v.rd)] =
            sign_extend(get_element(vs2, context.sew, 0), 8 << context.sew);
    } else if (context.hart.vl != 0) {
        with_type(context.sew,
                  [&](auto type) { Permutation<decltype(type)>(context, v).execute(); });
    }
    return true;
}

}  // namespace npu::sim::riscv

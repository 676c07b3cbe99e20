// SPDX-License-Identifier: MIT
// A kernel core's main loop, and its scalar instructions.
#include "device/sim/riscv/hart.hpp"

#include <algorithm>

#include "device/sim/riscv/code.hpp"
#include "device/sim/riscv/context.hpp"
#include "device/sim/riscv/csr.hpp"
#include "device/sim/riscv/cycles.hpp"
#include "device/sim/riscv/integer.hpp"
#include "device/sim/riscv/vector/handlers.hpp"

// The interpreter's state stays in the host's registers only if no call takes its address.
#define NPU_INLINE [[gnu::always_inline]]

namespace npu::sim::riscv {
namespace {

template <typename Floats>
NPU_INLINE inline void execute_float(Operation operation, const Step& step, Hart& hart,
                                     Floats& floats) {
    const Word a = hart.f[step.rs1];
    const Word b = hart.f[step.rs2];
    const Word c = hart.f[step.rs3];
    const Word integer = hart.x[step.rs1];
    auto& f = hart.f;
    auto& x = hart.x;
    const unsigned rd = step.rd;
    switch (operation) {
        using enum Operation;
    case Fmadd: f[rd] = floats.fused(a, b, c, kNeither); break;
    case Fmsub: f[rd] = floats.fused(a, b, c, kAddend); break;
    case Fnmsub: f[rd] = floats.fused(a, b, c, kProduct); break;
    case Fnmadd: f[rd] = floats.fused(a, b, c, kBoth); break;
    case Fadd: f[rd] = floats.add(a, b); break;
    case Fsub: f[rd] = floats.subtract(a, b); break;
    case Fmul: f[rd] = floats.multiply(a, b); break;
    case Fdiv: f[rd] = floats.divide(a, b); break;
    case Fsqrt: f[rd] = floats.root(a); break;
    case Fsgnj: f[rd] = with_sign(a, b); break;
    case Fsgnjn: f[rd] = with_sign(a, ~b); break;
    case Fsgnjx: f[rd] = with_sign(a, a ^ b); break;
    case Fmin: f[rd] = floats.minimum(a, b); break;
    case Fmax: f[rd] = floats.maximum(a, b); break;
    case Feq: x[rd] = floats.equal(a, b); break;
    case Flt: x[rd] = floats.less(a, b); break;
    case Fle: x[rd] = floats.at_most(a, b); break;
    case Fclass: x[rd] = classify(a); break;
    case FcvtWS: x[rd] = floats.template to_integer<std::int32_t>(a); break;
    case FcvtWuS: x[rd] = floats.template to_integer<Word>(a); break;
    case FcvtSW: f[rd] = floats.from_integer(static_cast<std::int32_t>(integer)); break;
    case FcvtSWu: f[rd] = floats.from_integer(integer); break;
    case FmvXW: x[rd] = a; break;
    default: f[rd] = integer; break;
    }
}

// For a float instruction that cannot simply round to even.
[[gnu::noinline]] bool execute_with_rounding(Context& context, const Step& step) {
    const Rounding rounding = step.rounding == kDynamic ? context.frm : step.rounding;
    if (rounding > kToAway) {
        return context.raise(NPU_KERNEL_ILLEGAL_INSTRUCTION);
    }
    if (!context.exact && rounding != kToAway &&
        (step.operation == Operation::FcvtWS || step.operation == Operation::FcvtWuS)) {
        HostFloats floats{rounding};
        execute_float(step.operation, step, context.hart, floats);
    } else {
        ExactFloats floats{rounding};
        execute_float(step.operation, step, context.hart, floats);
        context.accrue(floats);
    }
    return true;
}

[[gnu::noinline]] std::byte* reach_slowly(Context& context, Word address, Word size, bool writes) {
    return context.check(address, size, writes) && context.tell_watcher(address, size, writes)
               ? context.locate(address, size, writes)
               : nullptr;
}

// The machine that execute_integer() asks for. Each of its functions that ends an instruction gives
// whether the run goes on.
template <bool kWatched>
class Interpreter {
public:
    NPU_INLINE Interpreter(Context& context, const Code::Decoded& code, const Step* first,
                           std::uint64_t limit)
        : context_(context),
          hart_(context.hart),
          code_(code),
          step_(first),
          left_(std::min(limit - std::min(limit, hart_.cycles), std::uint64_t{1} << 62)),
          left_when_saved_(left_) {}

    NPU_INLINE void run() {
        if constexpr (kWatched) {
            while (execute_watched()) {
            }
        } else {
            while (execute_integer(*step_, hart_.x.data(), *this)) {
            }
        }
        save();
    }

    NPU_INLINE Word pc() const { return step_->pc; }

    NPU_INLINE bool next() {
        left_ -= step_->cycles;
        ++step_;
        return true;
    }

    NPU_INLINE bool branch(bool taken) {
        return taken ? go(step_->target, pc() + step_->immediate, nullptr) : next();
    }

    NPU_INLINE bool call(Word& link) { return go(step_->target, pc() + step_->immediate, &link); }
    NPU_INLINE bool jump(Word address, Word& link) {
        return go(code_.find(address), address, &link);
    }

    template <typename T>
    NPU_INLINE bool load(Word address, Word& rd) {
        const std::byte* from = reach(address, sizeof(T), false);
        if (from == nullptr) [[unlikely]] {
            return false;
        }
        rd = static_cast<Word>(get<T>(from));  // NOLINT(bugprone-signed-char-misuse): as lb does
        return next();
    }

    template <typename T>
    NPU_INLINE bool store(Word address, T value) {
        std::byte* to = reach(address, sizeof(T), true);
        if (to == nullptr) [[unlikely]] {
            return false;
        }
        put(to, 0, value);
        return next();
    }

    NPU_INLINE bool other() {
        const Step& step = *step_;
        switch (step.operation) {
            using enum Operation;
        case Flw: return load<Word>(hart_.x[step.rs1] + step.immediate, hart_.f[step.rd]);
        case Fsw: return store<Word>(hart_.x[step.rs1] + step.immediate, hart_.f[step.rs2]);
        // A case for each, so that one jump finds the operation's own code.
        case Fmadd: return on_floats(Fmadd);
        case Fmsub: return on_floats(Fmsub);
        case Fnmsub: return on_floats(Fnmsub);
        case Fnmadd: return on_floats(Fnmadd);
        case Fadd: return on_floats(Fadd);
        case Fsub: return on_floats(Fsub);
        case Fmul: return on_floats(Fmul);
        case Fdiv: return on_floats(Fdiv);
        case Fsqrt: return on_floats(Fsqrt);
        case Fsgnj: return on_floats(Fsgnj);
        case Fsgnjn: return on_floats(Fsgnjn);
        case Fsgnjx: return on_floats(Fsgnjx);
        case Fmin: return on_floats(Fmin);
        case Fmax: return on_floats(Fmax);
        case Feq: return on_floats(Feq);
        case Flt: return on_floats(Flt);
        case Fle: return on_floats(Fle);
        case Fclass: return on_floats(Fclass);
        case FcvtWS: return on_floats(FcvtWS);
        case FcvtWuS: return on_floats(FcvtWuS);
        case FcvtSW: return on_floats(FcvtSW);
        case FcvtSWu: return on_floats(FcvtSWu);
        case FmvXW: return on_floats(FmvXW);
        case FmvWX: return on_floats(FmvWX);

        case Vsetvli: return configure(step.immediate, wanted_length());
        case Vsetivli: return configure(step.immediate, step.rs1);
        case Vsetvl: return configure(hart_.x[step.rs2], wanted_length());
        case Vector: return on_vectors(*step.vector);

        case System: return execute_system(context_, step.immediate) && next();
        case EndOfCode: return context_.raise(NPU_KERNEL_FETCH_ACCESS, pc());
        default: return context_.raise(NPU_KERNEL_ILLEGAL_INSTRUCTION);
        }
    }

private:
    NPU_INLINE void save() {
        const std::uint64_t spent = left_when_saved_ - left_;
        hart_.cycles += std::min(spent, ~hart_.cycles);  // to wrap would be to escape the limit
        hart_.pc = pc();
        left_when_saved_ = left_;
    }

    NPU_INLINE bool execute_watched() {
        if (!context_.watcher->may_execute(hart_)) {
            return context_.halt(Stop::Reason::Paused);
        }
        const bool goes_on = execute_integer(*step_, hart_.x.data(), *this);
        if (const std::int64_t spent = left_when_saved_ - left_; spent != 0) {
            save();
            context_.watcher->retired(spent);
        }
        return goes_on;
    }

    NPU_INLINE bool go(const Step* target, Word address, Word* link) {
        if (target == nullptr && address != NPU_KERNEL_RETURN) [[unlikely]] {
            return context_.raise(NPU_KERNEL_FETCH_ACCESS, address);
        }
        if (link != nullptr) {
            *link = pc() + step_->length;
            if (!step_->in_library) {
                hart_.call_site = pc();
            }
        }
        left_ -= step_->cycles + kTakenCycles;
        if (target == nullptr) [[unlikely]] {
            return context_.halt(Stop::Reason::Returned);
        }
        step_ = target;
        if (left_ <= 0) [[unlikely]] {
            return context_.halt(Stop::Reason::Time);
        }
        return true;
    }

    // Null if the instruction stops here.
    NPU_INLINE std::byte* reach(Word address, Word size, bool writes) {
        const Memory& memory = context_.memory;
        if (address % size == 0) [[likely]] {
            const std::size_t offset = address - NPU_KERNEL_SRAM_BASE;
            if (!kWatched && offset + size <= memory.sram.size() &&
                (memory.owners == nullptr ||
                 context_.may_use(memory.owners[offset / kGranuleBytes], writes))) [[likely]] {
                return &memory.sram[offset];
            }
            if (const Word at = address - NPU_KERNEL_LOCAL_BASE; at < memory.local.size()) {
                return &memory.local[at];
            }
        }
        return reach_slowly(context_, address, size, writes);
    }

    NPU_INLINE bool on_floats(Operation operation) {
        if (kWatched || (context_.host_roundings >> step_->rounding & 1) == 0) [[unlikely]] {
            return execute_with_rounding(context_, *step_) && next();
        }
        HostFloats floats;
        execute_float(operation, *step_, hart_, floats);
        return next();
    }

    NPU_INLINE Word wanted_length() const {
        return step_->rs1 != 0 ? hart_.x[step_->rs1] : step_->rd != destination(0) ? ~0U : hart_.vl;
    }

    NPU_INLINE bool configure(Word vtype, Word length) {
        context_.set_vtype(vtype, length);
        hart_.x[step_->rd] = hart_.vl;
        return next();
    }

    NPU_INLINE bool on_vectors(const VectorInstruction& v) {
        if ((v.legal >> context_.configuration & 1) == 0) [[unlikely]] {
            return context_.raise(NPU_KERNEL_ILLEGAL_INSTRUCTION);
        }
        if (!context_.handlers[static_cast<int>(v.operation)](context_, v)) [[unlikely]] {
            return false;
        }
        left_ -= vector_cycles(v.cost, context_.sew, hart_.vl);
        ++step_;
        return true;
    }

    Context& context_;
    Hart& hart_;
    const Code::Decoded& code_;
    const Step* step_;
    std::int64_t left_;  // cycles until the limit
    std::int64_t left_when_saved_;
};

template <bool kWatched>
[[gnu::noinline]] void interpret(Context& context, const Code::Decoded& code, const Step* first,
                                 std::uint64_t limit) {
    Interpreter<kWatched>(context, code, first, limit).run();
}

}  // namespace

Stop run(Hart& hart, const Code& code, const Memory& memory, std::uint64_t limit, Isa isa,
         Watcher* watcher) {
    const Code::Decoded& decoded = code.decoded();
    const bool exact = isa == Isa::Scalar || watcher != nullptr || decoded.reads_flags;
    Context context{.hart = hart,
                    .memory = memory,
                    .rom = decoded.rom,
                    .rom_address = decoded.address,
                    .watcher = watcher,
                    .keeps_flags = decoded.reads_flags,
                    .exact = exact,
                    .all_handlers = vector_handlers(exact ? Isa::Scalar : isa)};
    hart.x[0] = 0;
    hart.vcsr = bits(hart.vcsr, 2, 0);
    context.set_fcsr(hart.fcsr);
    context.set_vtype(hart.vtype, hart.vl);

    const Step* first = decoded.find(hart.pc);
    if (first == nullptr) {
        context.raise(NPU_KERNEL_FETCH_ACCESS, hart.pc);
    } else if (watcher != nullptr) {
        interpret<true>(context, decoded, first, limit);
    } else {
        interpret<false>(context, decoded, first, limit);
    }
    return context.stop;
}

}  // namespace npu::sim::riscv

// SPDX-License-Identifier: MIT
// A kernel core's main loop, and its scalar instructions.
#include "device/sim/riscv/hart.hpp"

#include <algorithm>

#include "device/sim/riscv/code.hpp"
#include "device/sim/riscv/context.hpp"
#include "device/sim/riscv/csr.hpp"
#include "device/sim/riscv/cycles.hpp"
#include "device/sim/riscv/float_instructions.hpp"
#include "device/sim/riscv/integer.hpp"
#include "device/sim/riscv/vector/handlers.hpp"

// The interpreter's state stays in the host's registers only if no call takes its address.
#define NPU_INLINE [[gnu::always_inline]]

namespace npu::sim::riscv {
namespace {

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
class Interpreter {
public:
    NPU_INLINE Interpreter(Context& context, const Code::Decoded& code, const Step* first,
                           std::uint64_t limit)
        : context_(context),
          hart_(context.hart),
          code_(code),
          unwatched_sram_(context.watcher != nullptr ? 0 : context.memory.sram.size()),
          step_(first),
          left_(std::min(limit - std::min(limit, hart_.cycles), std::uint64_t{1} << 62)),
          left_when_saved_(left_) {}

    NPU_INLINE std::size_t operation() const { return static_cast<std::size_t>(step_->operation); }

    template <Operation Which>
    NPU_INLINE bool execute() {
        using enum Operation;
        const Step& step = *step_;
        if constexpr (Which == System) {
            return execute_system(context_, step.immediate) && next();
        } else if constexpr (Which < Flw) {
            return execute_integer(Which, step, hart_.x.data(), *this);
        } else if constexpr (Which == Flw) {
            return load<Word>(hart_.x[step.rs1] + step.immediate, hart_.f[step.rd]);
        } else if constexpr (Which == Fsw) {
            return store<Word>(hart_.x[step.rs1] + step.immediate, hart_.f[step.rs2]);
        } else if constexpr (Which < Vsetvli) {
            return on_floats(Which);
        } else if constexpr (Which < Vector) {
            return configure(Which == Vsetvl ? hart_.x[step.rs2] : step.immediate,
                             Which == Vsetivli ? step.rs1 : wanted_length());
        } else if constexpr (Which == Vector) {
            return on_vectors(*step.vector);
        } else {
            return context_.raise(NPU_KERNEL_FETCH_ACCESS, pc());
        }
    }

    // Brings the hart up to date, and tells the watcher if an instruction has retired since.
    NPU_INLINE void save() {
        const std::uint64_t spent = left_when_saved_ - left_;
        left_when_saved_ = left_;
        hart_.cycles += std::min(spent, ~hart_.cycles);  // to wrap would be to escape the limit
        hart_.pc = pc();
        if (context_.watcher != nullptr && spent != 0) {
            context_.watcher->retired(spent);
        }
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

    NPU_INLINE bool other() { return context_.raise(NPU_KERNEL_ILLEGAL_INSTRUCTION); }

private:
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
            if (offset + size <= unwatched_sram_ &&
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
        if (operation == Operation::FcvtWS && step_->rounding == kToZero && !context_.exact) {
            HostFloats floats{kToZero};  // a cast in C
            execute_float(operation, *step_, hart_, floats);
            return next();
        }
        if ((context_.host_roundings >> step_->rounding & 1) == 0) [[unlikely]] {
            return execute_with_rounding(context_, *step_) && next();
        }
        ScalarHostFloats floats;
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
    std::size_t unwatched_sram_;  // bytes
    const Step* step_;
    std::int64_t left_;  // cycles until the limit
    std::int64_t left_when_saved_;
};

// Each operation ends in a jump of its own to the next, which hosts predict better than a switch.
// The empty asm keeps compilers from merging those jumps. With a watcher, all go by way of it.
void interpret(Context& context, const Code::Decoded& code, const Step* first,
               std::uint64_t limit) {
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are labels
#define NPU_ITS_LABEL(name) &&name,
#define NPU_WATCH(name) &&watch,
#define NPU_EXECUTE(name)                                       \
    name:                                                       \
    if (!interpreter.execute<Operation::name>()) [[unlikely]] { \
        return interpreter.save();                              \
    }                                                           \
    asm volatile("" : : "i"(Operation::name));                  \
    goto* labels[interpreter.operation()];
    // NOLINTEND(bugprone-macro-parentheses)

    static const void* const kDirect[] = {NPU_RISCV_OPERATIONS(NPU_ITS_LABEL)};
    static const void* const kWatched[] = {NPU_RISCV_OPERATIONS(NPU_WATCH)};
    const void* const* labels = context.watcher != nullptr ? kWatched : kDirect;
    Interpreter interpreter(context, code, first, limit);
    goto* labels[interpreter.operation()];

    NPU_RISCV_OPERATIONS(NPU_EXECUTE)

watch:
    interpreter.save();
    if (context.watcher->may_execute(context.hart)) {
        goto* kDirect[interpreter.operation()];
    }
    context.halt(Stop::Reason::Paused);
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
    } else {
        interpret(context, decoded, first, limit);
    }
    return context.stop;
}

}  // namespace npu::sim::riscv

// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>

#include "device/sim/cores/context.hpp"

namespace npu::sim {

// What the kernel cores ask of a debugger. They are numbered from 0. Once it has stopped one, the
// launch must not be advanced until the debugger goes on.
class CoreDebugger {
public:
    // Where the order of the cores cannot matter, the one with the greatest goes first. Elsewhere
    // the order stays that of their clocks, so a held core runs when the others have to wait for
    // it.
    enum class Pace { Held, Running, Stepping };

    virtual ~CoreDebugger() = default;

    // While this is false, nothing else is asked.
    virtual bool is_attached() const = 0;
    virtual Pace pace(unsigned core) const = 0;
    virtual bool has_breakpoint(std::uint32_t pc) const = 0;
    // False stops the core before this instruction. One that does not retire may be asked about
    // again. A core that has ended is at NPU_KERNEL_RETURN.
    virtual bool may_execute(unsigned core, std::uint32_t pc) = 0;
    // Likewise, for the bytes that the instruction uses from this offset in SRAM.
    virtual bool may_access(unsigned core, std::uint32_t offset, std::uint32_t size,
                            bool writes) = 0;
    virtual void retired(unsigned core) = 0;
    // True if it stops for this. The launch then asks nothing more, and fails once it goes on.
    virtual bool failed(unsigned core, const CoreContext& context) = 0;
};

}  // namespace npu::sim

// SPDX-License-Identifier: MIT
// Places each kernel's staging slots in the SRAM above the live temporaries.
//
// A load waits only for earlier commands that use the same bytes. So weights are prefetched by
// staging them where the kernels that are still running do not reach.
#pragma once

#include <cstdint>
#include <deque>

namespace npu::umd {

// A kernel's course, in modelled cycles.
struct Timing {
    double first_loads = 0;  // before its first command can start
    double rest = 0;         // from there to its end
    double dma_idle = 0;     // at the end of `rest`
    bool loads_once = true;  // and stores nothing
};

class Staging {
public:
    Staging(std::int64_t sram_bytes, bool prefetch)
        : sram_bytes_(sram_bytes), prefetch_(prefetch) {}

    // Starts a kernel whose temporaries end here.
    void begin(std::int64_t top) { top_ = used_ = top; }

    std::int64_t room() const;
    // The cycles of loading that earlier kernels can hide.
    double lead() const;

    // Gives the address of the kernel's slots, which take at most room().
    std::int64_t place(std::int64_t bytes, const Timing& timing);
    // The end of all that the kernel uses.
    std::int64_t used() const { return used_; }

private:
    struct Running {
        std::int64_t top;
        std::int64_t begin;  // of its slots
        std::int64_t end;
        double finish;

        bool reaches(std::int64_t address, std::int64_t bytes) const {
            return bytes != 0 && (address < top || (address < end && begin < address + bytes));
        }
    };

    std::int64_t lowest_clear(std::int64_t bytes, double from) const;

    std::int64_t sram_bytes_;
    bool prefetch_;
    std::int64_t top_ = 0;
    std::int64_t used_ = 0;
    std::deque<Running> running_;  // oldest first
    double dma_free_ = 0;
    double compute_free_ = 0;
};

}  // namespace npu::umd

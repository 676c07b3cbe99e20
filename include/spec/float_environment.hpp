// SPDX-License-Identifier: MIT
#pragma once

#include <cfenv>

namespace npu::spec {

// The calling program may have chosen another rounding mode, or to flush subnormals to zero.
class DefaultFloatEnvironment {
public:
#ifdef __x86_64__
    // No engine uses the x87 unit, whose state takes longer to swap than a small command to run.
    DefaultFloatEnvironment() : saved_(__builtin_ia32_stmxcsr()) {
        __builtin_ia32_ldmxcsr(kDefault);
    }
    ~DefaultFloatEnvironment() {
        __builtin_ia32_ldmxcsr(saved_);
    }

private:
    static constexpr unsigned kDefault = 0x1f80;  // to nearest, with every exception masked
    unsigned saved_;
#else
    DefaultFloatEnvironment() {
        std::fegetenv(&saved_);
        std::fesetenv(FE_DFL_ENV);
    }
    ~DefaultFloatEnvironment() {
        std::fesetenv(&saved_);
    }

private:
    std::fenv_t saved_;
#endif
};

}  // namespace npu::spec

// SPDX-License-Identifier: MIT
// The CPU makes every copy to and from the device, so pinned memory is plain memory on a list.
#pragma once

#include <c10/core/Allocator.h>

namespace npu::pytorch {

c10::Allocator* pinned_allocator();

// Whether an allocation of pinned memory starts here.
bool is_pinned(const void* data);

}  // namespace npu::pytorch

/*
 * What a machine with a platform bus needs to know of the NPU
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_MISC_NPU_PLATFORM_H
#define HW_MISC_NPU_PLATFORM_H

#include "hw/sysbus.h"

#define TYPE_NPU_PLATFORM "npu-platform"

/*
 * Describes an NPU under the node @parent, in whose addresses it is at @base.
 * @spi is the number of its interrupt at the GIC.
 */
void npu_platform_add_fdt_node(void *fdt, const char *parent, hwaddr base,
                               int spi);

#endif

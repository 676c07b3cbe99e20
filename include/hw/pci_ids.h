/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How the NPU names itself on the PCI bus. No authority has allocated the two ids. */
#ifndef NPU_HW_PCI_IDS_H
#define NPU_HW_PCI_IDS_H

#define NPU_PCI_VENDOR_ID	0x1234
#define NPU_PCI_DEVICE_ID	0x4e50
#define NPU_PCI_CLASS		0x1200

#endif /* NPU_HW_PCI_IDS_H */

# SPDX-License-Identifier: MIT
"""A script for gdb: prints a line for each fact about the npu_* types of an object file."""

import re

import gdb

listing = gdb.execute("info types ^npu_", to_string=True)
for keyword, name in sorted(set(re.findall(r"\t(struct|union|enum) (npu_\w+);", listing))):
    found = gdb.lookup_type(f"{keyword} {name}")
    fields = found.fields()
    if keyword == "enum":
        for field in fields:
            print(f"value {field.name} = {field.enumval}")
        continue
    if fields[0].name != "struct_size":
        print(f"size {name} = {found.sizeof}")
    for field in fields:
        if not field.name.startswith("reserved"):
            print(f"field {name}.{field.name} at {field.bitpos // 8}: {field.type}")

for name in sorted(set(re.findall(r"\(\*(npu_\w+)\)|\) (npu_\w+);", listing))):
    print(f"callback {''.join(name)}: {gdb.lookup_type(''.join(name)).target()}")

# SPDX-License-Identifier: MIT
"""Finds the tensors whose identity matters, because something writes to them in place."""

from collections.abc import Sequence

from torch.fx import Node


def _first_argument(node: Node) -> tuple[Node | None, bool]:
    """The argument whose memory a node's result may share, and whether the node writes to it."""
    source = node.args[0] if node.args and isinstance(node.args[0], Node) else None
    schema = getattr(node.target, "_schema", None)
    if schema is None:  # such as taking one of the views that split() gives
        return source, False
    alias = schema.arguments[0].alias_info if schema.arguments else None
    return (source, alias.is_write) if alias else (None, False)


def _lineage(node: Node) -> list[Node]:
    """The node, what it is a view of, and so on up to the owner of the memory."""
    nodes = [node]
    while source := _first_argument(nodes[-1])[0]:
        nodes.append(source)
    return nodes


def changed_in_place(nodes: Sequence[Node]) -> set[Node]:
    """Quantizing one of these would put a copy in its place, and a write would be lost.

    A write to a temporary that nothing else sees, as in ReLU(inplace=True), does not count.
    """
    owners = set()
    for node in nodes:
        if _first_argument(node)[1]:
            written = _lineage(node)[1:] or [node]
            if written[-1].op != "call_function" or any(len(one.users) > 1 for one in written):
                owners.add(written[-1])
    return {node for node in nodes if _lineage(node)[-1] in owners}

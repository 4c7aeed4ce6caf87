"""The five patches that change the document's tree. js/src/document/patch.ts mirrors them.

A patch copies only the nodes on its path, so what it leaves alone is still the same object.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from vidlab.errors import BadValueError

Op: TypeAlias = dict[str, Any]
TreePath: TypeAlias = Sequence[str | int]


def slot(node: Any, segment: str | int) -> Any:
    """In a list, a string picks the item with that id and a number an index."""
    if isinstance(node, dict) and segment in node:
        return segment
    if isinstance(node, list):
        for index, item in enumerate(node):
            if segment == index or (isinstance(item, dict) and item.get("id") == segment):
                return index
    raise BadValueError("what it changes is no longer there")


def read(node: Any, path: TreePath) -> Any:
    for segment in path:
        node = node[slot(node, segment)]
    return node


def _updated(node: Any, path: TreePath, change: Callable[[Any], Any]) -> Any:
    if not path:
        return change(node)
    where = slot(node, path[0])
    copy = node.copy()
    copy[where] = _updated(node[where], path[1:], change)
    return copy


def patched(tree: Any, op: Op) -> Any:
    match op:
        case {"op": "set", "path": path, "value": value}:
            return _updated(tree, path, lambda _: value)
        case {"op": "append", "path": path, "value": value}:
            return _updated(tree, path, lambda items: [*items, value])
        case {"op": "remove" | "move", "path": [*path, last]}:
            items = list(read(tree, path))
            item = items.pop(slot(items, last))
            if op["op"] == "move":
                items.insert(op["to"], item)
            return _updated(tree, path, lambda _: items)
        case {"op": "keys", "path": path, "put": put, "drop": drop}:
            gone = {*drop, *(key["frame"] for key in put)}
            kept = [key for key in read(tree, path) if key["frame"] not in gone]
            return _updated(tree, path, lambda _: kept + put)
    raise BadValueError(f"{op.get('op')!r} is not an edit that this vidlab knows")

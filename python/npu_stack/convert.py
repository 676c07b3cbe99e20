# SPDX-License-Identifier: MIT
"""Turn a TensorFlow frozen graph or SavedModel into a .tflite file, with TensorFlow's converter."""

import argparse
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _command
from ._files import write_whole

_Shapes = Mapping[str, Sequence[int] | None]

# These give no result that a user would ask for.
_NOT_OUTPUTS = {"Assert", "Const", "NoOp", "Placeholder", "PlaceholderWithDefault"}


def _tensorflow() -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    try:
        import tensorflow
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "converting needs TensorFlow; run `pip install 'npu-stack[convert]'`"
        ) from error
    return tensorflow


def _static_shape(name: str, declared: Any, given: Sequence[int] | None) -> list[int]:
    """A free batch becomes 1. `declared` is a TensorShape."""
    if given is not None:
        if not declared.is_compatible_with(given):
            raise ValueError(f"input '{name}' has the shape {declared}, not {list(given)}")
        return list(given)
    if declared.rank is None or None in declared.as_list()[1:]:
        raise ValueError(f"input '{name}' has the shape {declared}; give --input {name}=1x...")
    return [1 if extent is None else extent for extent in declared.as_list()]


def _require_known(names: Sequence[str], known: Sequence[str], what: str) -> None:
    for name in names:
        if name not in known:
            some = ", ".join(known[:10]) + ", ..." * (len(known) > 10)
            raise ValueError(f"the model has no {what} '{name}'; it has {some}")


def _read_graph(tf: Any, path: Path, content: bytes) -> Any:
    from google.protobuf import message, text_format

    graph = tf.compat.v1.GraphDef()
    try:
        graph.ParseFromString(content)
    except message.DecodeError:
        try:
            graph = text_format.Parse(content.decode(), tf.compat.v1.GraphDef())
        except (UnicodeDecodeError, text_format.ParseError):
            graph.Clear()
    if not graph.node:
        raise ValueError(f"{path} is neither a frozen graph nor a SavedModel")
    return graph


def _from_graph(tf: Any, graph: Any, inputs: _Shapes, outputs: Sequence[str]) -> Any:
    def node_of(tensor: str) -> str:
        return tensor.lstrip("^").partition(":")[0]

    _require_known([*map(node_of, [*inputs, *outputs])], [node.name for node in graph.node], "node")
    read = {node_of(name) for node in graph.node for name in node.input}
    outputs = [name.removesuffix(":0") for name in outputs] or [
        node.name for node in graph.node if node.name not in read and node.op not in _NOT_OUTPUTS
    ]
    needed = tf.compat.v1.graph_util.extract_sub_graph(graph, [*map(node_of, outputs)]).node
    if variable := next((n.name for n in needed if n.op in {"VariableV2", "VarHandleOp"}), None):
        raise ValueError(f"the graph is not frozen: '{variable}' is a variable")
    inputs = {name.removesuffix(":0"): shape for name, shape in inputs.items()} or {
        node.name: None for node in needed if node.op == "Placeholder"
    }
    with tf.Graph().as_default() as imported:
        tf.import_graph_def(graph, name="")

    def tensor(name: str) -> Any:
        return imported.get_tensor_by_name(name if ":" in name else f"{name}:0")

    for name, shape in inputs.items():
        tensor(name).set_shape(_static_shape(name, tensor(name).shape, shape))
    return tf.compat.v1.lite.TFLiteConverter(graph, [*map(tensor, inputs)], [*map(tensor, outputs)])


def _from_saved_model(
    tf: Any, folder: Path, signature: str | None, inputs: _Shapes, outputs: Sequence[str]
) -> Any:
    model = tf.saved_model.load(str(folder))
    keys = list(model.signatures)
    signature = signature or (keys[0] if len(keys) == 1 else "serving_default")
    _require_known([signature], keys, "signature")
    function = model.signatures[signature]
    declared = function.structured_input_signature[1]
    _require_known(list(inputs), list(declared), "input")
    _require_known(outputs, list(function.structured_outputs), "output")
    outputs = outputs or sorted(function.structured_outputs)
    names = [*inputs, *sorted(set(declared) - set(inputs))]
    specs = [
        tf.TensorSpec(
            _static_shape(name, declared[name].shape, inputs.get(name)), declared[name].dtype, name
        )
        for name in names
    ]

    def call(*values: Any) -> list[Any]:
        results = function(**dict(zip(names, values, strict=True)))
        return [tf.identity(results[name], name=name) for name in outputs]

    # As a frozen graph, the model keeps its signature's names and our order of them.
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    frozen = convert_variables_to_constants_v2(
        tf.function(call, autograph=False).get_concrete_function(*specs), lower_control_flow=False
    )
    nodes = [result.op.inputs[0].name for result in frozen.outputs]
    shapes = {
        value.name: spec.shape.as_list() for value, spec in zip(frozen.inputs, specs, strict=True)
    }
    return _from_graph(tf, frozen.graph.as_graph_def(), shapes, nodes)


def convert(
    path: str | os.PathLike[str],
    inputs: _Shapes | None = None,
    outputs: Sequence[str] = (),
    signature: str | None = None,
) -> bytes:
    """The content of a .tflite file with these inputs and outputs, in this order.

    A frozen graph's are by default its placeholders and the nodes that nothing reads, and a
    SavedModel's are its signature's. An input's shape may be None if only its batch is free.
    """
    path = Path(path)
    if path.name in ("saved_model.pb", "saved_model.pbtxt") and path.exists():
        path = path.parent
    if path.is_dir():
        converter = _from_saved_model(_tensorflow(), path, signature, inputs or {}, outputs)
    elif signature:
        raise ValueError(f"{path} is not a SavedModel, so it has no signatures")
    else:
        content = path.read_bytes()
        tf = _tensorflow()
        converter = _from_graph(tf, _read_graph(tf, path, content), inputs or {}, outputs)
    # Detection post-processing is a custom operator.
    converter.allow_custom_ops = True
    return bytes(converter.convert())


def _input(text: str) -> tuple[str, list[int] | None]:
    name, equals, shape = text.partition("=")
    if equals and not re.fullmatch(r"\d+([x,]\d+)*", shape):
        raise argparse.ArgumentTypeError(f"bad shape '{shape}': write NAME=1x224x224x3")
    return name, [*map(int, re.split("[x,]", shape))] if equals else None


def _main() -> int:
    parser = _command.parser("npu_stack.convert", __doc__, "saved_model/ -o model.tflite")
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a .pb or .pbtxt file, or a SavedModel's folder")
    add("-o", dest="out", type=Path, required=True, metavar="OUT", help="the .tflite file")
    add("--input", type=_input, action="append", default=[], metavar="NAME[=1x224x224x3]")
    add("--output", action="append", default=[], metavar="NAME")
    add("--signature", metavar="KEY", help="of a SavedModel")
    arguments = parser.parse_args()
    out: Path = arguments.out
    try:
        if out.exists() and out.samefile(arguments.model):
            raise ValueError(f"{out} is the model itself")
        if not out.parent.is_dir():
            raise ValueError(f"cannot write {out}: there is no folder {out.parent}")
        content = convert(
            arguments.model, dict(arguments.input), arguments.output, arguments.signature
        )
        write_whole(out, content)
    # TensorFlow's errors have no narrower class in common.
    except Exception as error:
        sys.exit(f"convert: error: {error}")
    print(f"wrote {out}: {len(content)} bytes")
    return 0


if __name__ == "__main__":
    sys.exit(_main())

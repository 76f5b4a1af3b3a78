"""Rewrites the recognizer's graph when it is loaded, which needs no calibration data and no second model file.

Its feed-forward blocks and its classifier become int8 matrix products, and it accepts lines of any height.
The classifier is a separate graph, so that most lines skip the CJK classes, which are nine tenths of it.
"""

from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

_MAX_WEIGHT = 63  # 7 bits: products of 8-bit weights saturate on x86 processors without VNNI
_FEED_FORWARD = ("Conv", "Add", "Div", "Erf", "Add", "Mul", "Mul", "Conv", "Add")  # pointwise, GELU, pointwise


class RecognizerGraphs(NamedTuple):
    encoder: onnx.ModelProto  # pixels to `features`, and to the logits of `common_classes`
    classifier: onnx.ModelProto  # `features` to the logits of all classes


def quantize_recognizer(model: onnx.ModelProto, common_classes: list[int]) -> RecognizerGraphs:
    original = _remove_identities(model.graph)
    classifier_index = max(index for index, node in enumerate(original) if node.op_type == "MatMul")
    product, addition = original[classifier_index : classifier_index + 2]
    builder = _GraphBuilder(model)
    matrix, bias = builder.get_weight(product), builder.get_weight(addition).ravel()
    builder.add_int8_product("features", matrix, bias, "logits")
    classifier = builder.build_model({"features": None}, "logits")

    builder = _GraphBuilder(model)
    builder.merge_input_channels(original[0])
    builder.add_quantized_nodes(original[:classifier_index])
    builder.add_node("Identity", product.input[0], output="features")
    builder.add_int8_product("features", matrix[:, common_classes], bias[common_classes], "common_logits")
    encoder = builder.build_model({"x": (1, 1, "height", "width"), "step_scales": (4,)}, "features", "common_logits")
    return RecognizerGraphs(encoder, classifier)


def _remove_identities(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    aliases: dict[str, str] = {}
    for node in graph.node:
        node.input[:] = [aliases.get(name, name) for name in node.input]
        if node.op_type == "Identity":
            aliases[node.output[0]] = node.input[0]
    return [node for node in graph.node if node.op_type != "Identity"]


class _GraphBuilder:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._model = model
        self._weights = {tensor.name: tensor for tensor in model.graph.initializer}

    def get_weight(self, node: onnx.NodeProto) -> NDArray[Any]:
        return numpy_helper.to_array(self._weights[node.input[1]])

    def add_weight(self, name: str, array: NDArray[Any]) -> str:
        self._weights[name] = numpy_helper.from_array(array, name)
        return name

    def add_node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"rewritten.{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def merge_input_channels(self, convolution: onnx.NodeProto) -> None:
        """The input is gray, so the kernels of the three color channels add up to one."""
        self.add_weight(convolution.input[1], self.get_weight(convolution).sum(axis=1, keepdims=True))

    def add_int8_product(self, source: str, matrix: NDArray[Any], bias: NDArray[Any], output: str) -> str:
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _MAX_WEIGHT
        arrays = {"weight": np.rint(matrix / scales).astype(np.int8), "scale": scales, "bias": bias}
        weight, scale, offset = (self.add_weight(f"{output}.{name}", array) for name, array in arrays.items())
        inputs = (source, weight, scale, "", offset)
        return self.add_node("DynamicQuantizeMatMul", *inputs, output=output, domain="com.microsoft")

    def add_quantized_nodes(self, nodes: list[onnx.NodeProto]) -> None:
        operators = tuple(node.op_type for node in nodes)
        index = 0
        while index < len(nodes):
            if operators[index : index + len(_FEED_FORWARD)] == _FEED_FORWARD:
                index += self._add_feed_forward(nodes[index:])
            elif operators[index : index + 2] == ("MatMul", "Add") and nodes[index].input[1] in self._weights:
                product, addition = nodes[index : index + 2]
                matrix, bias = self.get_weight(product), self.get_weight(addition)
                self.add_int8_product(product.input[0], matrix, bias, addition.output[0])
                index += 2
            else:
                self.nodes.append(nodes[index])
                index += 1

    def build_model(self, inputs: dict[str, tuple[int | str, ...] | None], *output_names: str) -> onnx.ModelProto:
        used_names = {name for node in self.nodes for name in node.input}
        sources = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name, shape in inputs.items()]
        outputs = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in output_names]
        tensors = [tensor for name, tensor in self._weights.items() if name in used_names]
        graph = helper.make_graph(self.nodes, "recognizer", sources, outputs, tensors)
        opsets = [*self._model.opset_import, helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=self._model.ir_version)

    def _add_pointwise(self, source: str, convolution: onnx.NodeProto, addition: onnx.NodeProto) -> str:
        matrix, bias = self.get_weight(convolution)[:, :, 0, 0].T, self.get_weight(addition).ravel()
        return self.add_int8_product(source, matrix, bias, f"{addition.output[0]}.int8")

    def _add_feed_forward(self, nodes: list[onnx.NodeProto]) -> int:
        """Add the block at the start of `nodes` in channels-last layout, and return the count of nodes replaced."""
        block_length = len(_FEED_FORWARD)
        has_residual = nodes[block_length].op_type == "Add"
        has_pooling = nodes[block_length + has_residual].op_type == "AveragePool"
        node_count = block_length + has_residual + has_pooling
        source = self.add_node("Transpose", nodes[0].input[0], perm=[0, 2, 3, 1])
        hidden = self.add_node("FastGelu", self._add_pointwise(source, *nodes[:2]), domain="com.microsoft")
        if has_pooling:  # it commutes with the second product, which then has fewer positions
            source, hidden = self._add_pooling(source), self._add_pooling(hidden)
        result = self._add_pointwise(hidden, *nodes[block_length - 2 : block_length])
        if has_residual:
            result = self.add_node("Add", source, result)
        self.add_node("Transpose", result, output=nodes[node_count - 1].output[0], perm=[0, 3, 1, 2])
        return node_count

    def _add_pooling(self, source: str) -> str:
        """The mean of all rows, resampled by the input `step_scales`. The original kernel fixes the height at 48."""
        region = self.add_weight("pooling.region", np.array([], np.float32))
        return self.add_node(
            "Resize", self.add_node("ReduceMean", source, axes=[1]), region, "step_scales", mode="linear"
        )

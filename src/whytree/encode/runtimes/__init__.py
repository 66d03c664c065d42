"""Running a graph: in OpenVINO, ONNX Runtime or torch, and in int8."""

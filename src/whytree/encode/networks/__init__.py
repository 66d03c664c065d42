"""The encoders' networks as ONNX graphs, which every runtime and the export share."""

"""YOLO's segmentation text."""

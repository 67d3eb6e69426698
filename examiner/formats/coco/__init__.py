"""COCO's results and data sets, and exam.json, which is one."""

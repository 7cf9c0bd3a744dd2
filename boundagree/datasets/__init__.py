"""Example data: published tables of counts, and two simulated studies of bounded scores."""

from boundagree.datasets.published import ms_patients, pathologists, sensitizers, vision
from boundagree.datasets.simulated import coco, petra

__all__ = ["coco", "ms_patients", "pathologists", "petra", "sensitizers", "vision"]

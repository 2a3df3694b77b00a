"""Labelling files of any size: streamed, in order, on every core or a cluster, and resumable."""

from .options import BatchOptions, BatchReport
from .run import label_files

__all__ = ["BatchOptions", "BatchReport", "label_files"]

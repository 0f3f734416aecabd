"""Object detection."""

from __future__ import annotations

from typing import Literal

from nnapi_py.api.building.base import Builder
from nnapi_py.api.building.operation import operation
from nnapi_py.api.building.words import Layout, Operand, Quantization
from nnapi_py.api.tensor import Tensor


class Detection(Builder):
    """A box is (x1, y1, x2, y2) in pixels, and an image's size is (height, width).

    A stride is the pixels of the original image to one of the feature map.
    """

    @operation
    def axis_aligned_bbox_transform(
        self, boxes: Operand, deltas: Operand, batch_indexes: Operand, image_sizes: Operand
    ) -> Tensor:
        """Move and scale each box by (dx, dy, log dw, log dh) for each class, within its image."""

    @operation
    def box_with_nms_limit(
        self,
        scores: Operand,
        boxes: Operand,
        batch_indexes: Operand,
        *,
        score_threshold: float = 0.0,
        max_detections: int = -1,
        nms_kernel: Literal["hard", "linear", "gaussian"] = "hard",
        iou_threshold: float = 0.5,
        sigma: float = 0.5,
        nms_score_threshold: float = 2.0**-10,
    ) -> list[Tensor]:
        """Suppress overlapping boxes, for each image and each class but the first.

        Gives the kept scores, boxes, classes and batch indexes.
        """

    @operation
    def generate_proposals(
        self,
        scores: Operand,
        deltas: Operand,
        anchors: Operand,
        image_sizes: Operand,
        *,
        height_stride: float = 1.0,
        width_stride: float = 1.0,
        pre_nms_limit: int = -1,
        post_nms_limit: int = -1,
        iou_threshold: float = 0.5,
        min_size: float = 0.0,
        layout: Layout = "nhwc",
    ) -> list[Tensor]:
        """Lay the anchors over each cell of a score map, move them, and keep the best.

        Gives the kept scores, boxes and batch indexes. A negative limit is none.
        """

    @operation
    def detection_postprocessing(
        self,
        scores: Operand,
        deltas: Operand,
        anchors: Operand,
        *,
        y_scale: float = 10.0,
        x_scale: float = 10.0,
        height_scale: float = 5.0,
        width_scale: float = 5.0,
        use_regular_nms: bool = False,
        max_detections: int = 10,
        max_classes_per_detection: int = 1,
        max_detections_per_class: int = 100,
        score_threshold: float = 0.0,
        iou_threshold: float = 0.5,
        background_in_labels: bool = False,
    ) -> list[Tensor]:
        """Decode an SSD's boxes from anchors (y, x, height, width), and suppress overlaps.

        Gives the scores, the boxes as (y1, x1, y2, x2), the classes and each image's count.
        """

    @operation
    def roi_pooling(
        self,
        x: Operand,
        boxes: Operand,
        batch_indexes: Operand,
        *,
        output_height: int,
        output_width: int,
        height_stride: float = 1.0,
        width_stride: float = 1.0,
        layout: Layout = "nhwc",
    ) -> Tensor:
        """Divide each box of a feature map into a grid, and take each cell's greatest value."""

    @operation
    def roi_align(
        self,
        x: Operand,
        boxes: Operand,
        batch_indexes: Operand,
        *,
        output_height: int,
        output_width: int,
        height_stride: float = 1.0,
        width_stride: float = 1.0,
        height_samples: int = 0,
        width_samples: int = 0,
        layout: Layout = "nhwc",
        quantization: Quantization = "same",
    ) -> Tensor:
        """Divide each box into a grid, and average bilinear samples: with 0, one to a pixel."""

    @operation
    def heatmap_max_keypoint(
        self, heatmaps: Operand, boxes: Operand, *, layout: Layout = "nhwc"
    ) -> list[Tensor]:
        """The score of each heatmap's peak, and its place (x, y) within the box."""

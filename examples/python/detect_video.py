# SPDX-License-Identifier: MIT
"""detect_video.py [VIDEO [OUT.avi]]: draws MobileDet's detections on a video that OpenCV reads.

Without a video, it makes one in which the sample picture slides from left to right.
"""

import sys
from typing import Any

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from sample_files import MOBILEDET, PICTURE

import npu_stack

THRESHOLD = 0.5
GREEN = (0, 255, 0)


def open_writer(path: str, rate: float, width: int, height: int) -> Any:
    writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), rate, (width, height))
    if not writer.isOpened():
        sys.exit(f"cannot write {path}")
    return writer


def make_video(path: str) -> str:
    picture = cv2.resize(cv2.imread(str(PICTURE)), (408, 480))
    writer = open_writer(path, 10, 640, 480)
    for left in range(0, 240, 24):
        frame = np.full((480, 640, 3), 128, np.uint8)
        frame[:, left : left + 408] = picture
        writer.write(frame)
    writer.release()
    return path


def draw_detections(interpreter: Interpreter, frame: Any) -> list[str]:
    (pixels,) = interpreter.get_input_details()
    _, height, width, _ = pixels["shape"]
    small = cv2.cvtColor(cv2.resize(frame, (width, height)), cv2.COLOR_BGR2RGB)
    interpreter.set_tensor(pixels["index"], small[np.newaxis])
    interpreter.invoke()
    boxes, classes, scores, _ = (
        interpreter.get_tensor(output["index"])[0] for output in interpreter.get_output_details()
    )
    found = []
    for box, number, score in zip(boxes, classes, scores, strict=True):
        if score >= THRESHOLD:
            top, left, bottom, right = map(int, box.clip(0, 1) * (frame.shape[:2] * 2))
            label = f"class {number:.0f} {score:.2f}"
            cv2.rectangle(frame, (left, top), (right, bottom), GREEN, 3)
            cv2.putText(frame, label, (left + 6, top + 22), cv2.FONT_HERSHEY_SIMPLEX, 0.6, GREEN, 2)
            found.append(f"{label} at {left},{top}-{right},{bottom}")
    return found


def main(source: str = "", target: str = "detections.avi") -> None:
    if source == target:
        sys.exit(f"{target} would be overwritten; name another OUT")
    video = cv2.VideoCapture(source or make_video("sample.avi"))
    more, frame = video.read()
    if not more:
        sys.exit(f"cannot read a frame from {source}")
    delegate = npu_stack.litert.delegate()
    interpreter = Interpreter(str(MOBILEDET), experimental_delegates=[delegate])
    interpreter.allocate_tensors()

    writer = open_writer(target, video.get(cv2.CAP_PROP_FPS) or 25, frame.shape[1], frame.shape[0])
    while more:
        print("; ".join(draw_detections(interpreter, frame)) or "nothing")
        writer.write(frame)
        more, frame = video.read()
    writer.release()
    print(f"wrote {target} after {npu_stack.litert.counters(delegate).jobs} jobs on the NPU")


if __name__ == "__main__":
    main(*sys.argv[1:])

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import f1_score, jaccard_score

from occamkit.errors import InputError

pytest.importorskip("torch")

from occamkit.nn.vision import (
    Detections,
    average_precision,
    box_iou,
    dice,
    keypoint_accuracy,
    mask_iou,
    mean_iou,
    non_max_suppression,
)

A, B, C, NOWHERE = [0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10], [70, 70, 80, 80]


def random_boxes(n, rng):
    corners = rng.integers(10, size=(n, 2))
    return np.hstack([corners, corners + rng.integers(1, 10, (n, 2))])


def counted_iou(*boxes):
    a, b = ({(x, y) for x in range(x0, x1) for y in range(y0, y1)} for x0, y0, x1, y1 in boxes)
    return len(a & b) / len(a | b)


def found(boxes, scores, labels=None):
    return Detections(boxes, labels or [0] * len(boxes), scores)


def test_box_iou_equals_a_count_of_pixels():
    rng = np.random.default_rng(0)
    first, second = random_boxes(12, rng), random_boxes(9, rng)
    assert_allclose(box_iou(first, second), [[counted_iou(a, b) for b in second] for a in first])
    assert box_iou([], second).shape == (0, 9)


@pytest.mark.parametrize("max_iou", [0, 0.25, 0.5, 1])
def test_a_box_is_kept_just_if_no_better_kept_box_of_its_label_overlaps_it(max_iou):
    rng = np.random.default_rng(1)
    boxes, scores, labels = random_boxes(40, rng), rng.random(40), rng.integers(2, size=40)
    kept = non_max_suppression(boxes, scores, max_iou, labels)
    assert (np.diff(scores[kept]) < 0).all()
    for i, box in enumerate(boxes):
        rivals = [j for j in kept if scores[j] > scores[i] and labels[j] == labels[i]]
        assert (i in kept) == all(counted_iou(box, boxes[j]) <= max_iou for j in rivals)


def test_a_suppressed_box_suppresses_nothing():
    chain = [[0, 0, 10, 10], [3, 0, 13, 10], [6, 0, 16, 10]]
    assert non_max_suppression(chain, [3, 2, 1]).tolist() == [0, 2]
    assert non_max_suppression([], []).tolist() == []


def test_average_precision_of_a_worked_case():
    # By score: hit, duplicate, false alarm in an empty image, hit, hit; one object is missed.
    detections = [found([B, A, A], [0.6, 0.9, 0.8]), found([A], [0.7]), found([C], [0.5])]
    expected = (1 + 3 / 5 + 3 / 5) / 4
    assert_allclose(average_precision(detections, [[A, B], [], [C, A]]), expected)


def test_average_precision_is_a_mean_over_the_true_classes():
    detections = [found([A, B, C, NOWHERE], [0.9, 0.8, 0.7, 0.95], ["x", "y", "y", "z"])]
    # Half of x is found, and y is found at a precision of a half.
    assert_allclose(average_precision(detections, [[A, B, C]], [["x", "x", "y"]]), 0.5)
    assert_allclose(average_precision(detections, [[A, B, C]]), 3 / 4)


def test_average_precision_at_ties_thresholds_and_nothing_found():
    for boxes in ([A, NOWHERE], [NOWHERE, A]):
        assert average_precision([found(boxes, [1, 1])], [[A]]) == 0.5
    half = [found([[0, 0, 10, 5]], [1])]
    assert [average_precision(half, [[A]], min_iou=t) for t in (0.5, 0.51)] == [1, 0]
    assert average_precision([found([], [])], [[A]], [["x"]]) == 0


def test_overlap_of_masks_matches_scikit_learn_on_the_labelled_pixels():
    rng = np.random.default_rng(2)
    guess, truth = rng.choice([0, 1, 7], (3, 5, 6, 7)), rng.choice([-1, 0, 1, 4], (3, 5, 6, 7))
    pair = truth[truth != -1], guess[truth != -1]
    ious = mask_iou(guess, truth)
    assert list(ious) == [0, 1, 4, 7]
    assert_allclose(list(ious.values()), jaccard_score(*pair, average=None))
    assert_allclose(mean_iou(guess, truth), jaccard_score(*pair, average="macro"))
    assert_allclose(dice(guess, truth), f1_score(*pair, average=None)[1])


def test_dice_pools_masks_of_different_sizes():
    guess, truth = [[[True, True]], [[False], [True], [True]]], [[[1, 0]], [[0], [1], [9]]]
    assert_allclose(dice(guess, truth, unlabelled=9), 2 * 2 / (3 + 2))


def test_keypoint_accuracy_skips_missing_truths_but_not_missing_guesses():
    truth = [[[0, 0], [0, 0], [np.nan, np.nan], [1, 1]]]
    guess = [[[3, 4], [4, 4], [0, 0], [np.nan, np.nan]]]
    assert keypoint_accuracy(guess, truth, 5) == 1 / 3


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (box_iou, (A, [A]), "single one in a list"),
        (box_iou, ([A], [A, [5, 5, 2, 2]]), "Box 1 of second.*no area"),
        (non_max_suppression, ([A], [np.nan]), "missing in scores"),
        (non_max_suppression, ([A], [1], 50), "max_iou must be a number from 0 to 1"),
        (average_precision, ([found([A], [1])], [[]]), "No image has a box"),
        (average_precision, ([found([A], [1])], [[A]], [["0"]]), "only one kind is text"),
        (average_precision, ([[A]], [[A]]), "needs Detections"),
        (dice, ([[0, 255]], [[0, 255]]), "No pixel has the label 1"),
        (dice, ([[0.2, 0.9]], [[0, 1]]), "whole numbers"),
        (mean_iou, ([[0, 1]], [[0, 1, 1]]), "differ in shape"),
        (mean_iou, ([[0]], [[-1]]), "unlabelled"),
        (keypoint_accuracy, ([[[0, 0]]], [[[0, 0], [1, 1]]], 1), "has shape"),
    ],
)
def test_bad_input_is_named(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(*arguments)

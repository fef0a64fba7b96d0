"""Properties of the published mechanisms, which hold for any weights."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from scenetale_models.checkpoint import load_tensors, save_tensors
from scenetale_models.decoder.org import ORG
from scenetale_models.decoder.sgae import GCN
from scenetale_models.decoder.sgvst import TCN, AlbumContext
from scenetale_models.decoder.sight import GIST_WIDTH, Footage
from scenetale_models.encoder.backbones import best_detections
from scenetale_models.encoder.clips import MOTION_WIDTH, motion_features
from scenetale_models.encoder.regions import log_coverage

WIDTH = 16


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_gcn_reaches_only_the_ends_of_a_relation_in_its_own_scene():
    gcn, objects, attributes = GCN(WIDTH), torch.randn(2, 3, WIDTH), torch.randn(2, 3, 2, WIDTH)
    predicates, ends = torch.randn(2, 1, WIDTH), torch.tensor([[[0, 1]], [[2, 0]]])

    def nodes(*related):
        none = torch.zeros(2, 3, 2, dtype=torch.bool)
        return gcn(objects, attributes, none, predicates, torch.tensor(related)[:, None], ends)[
            :, :3
        ]

    changed = (nodes(False, True) != nodes(False, False)).any(-1)
    assert changed.tolist() == [[False, False, False], [True, False, True]]


def test_the_tcn_is_causal():
    tcn, photos = TCN(WIDTH).eval(), torch.randn(1, 5, WIDTH)
    later = photos.index_fill(1, torch.tensor([3]), 9.0)
    assert (tcn(photos) != tcn(later)).any(-1).tolist() == [[False, False, False, True, True]]


def test_an_album_ignores_the_padding_after_it():
    context, (graphs, wholes) = AlbumContext(WIDTH, tcn=True).eval(), torch.randn(2, 2, 5, WIDTH)
    together = context(graphs, wholes, torch.tensor([3, 5]))
    alone = context(graphs[:1, :3], wholes[:1, :3], torch.tensor([3]))
    torch.testing.assert_close(together[0, :3], alone[0])


@pytest.mark.parametrize("reach", ["partial", "complete", "none"])
def test_org_aligns_objects_whatever_their_order_in_later_keyframes(reach):
    org, labels = ORG(WIDTH, reach).eval(), torch.randn(1, 2, 4, WIDTH)
    frames = torch.randn(1, 2, GIST_WIDTH), torch.randn(1, 2, MOTION_WIDTH)
    footage = Footage(*frames, torch.ones(1, 2, 4, dtype=torch.long), torch.randn(1, 2, 4, 48))

    def shuffled(x):
        return torch.stack([x[:, 0], x[:, 1].flip(1)], 1)

    moved = org(footage._replace(regions=shuffled(footage.regions)), shuffled(labels))
    torch.testing.assert_close(moved, org(footage, labels))


def test_motion_tells_a_pan_from_a_change():
    frame, other = np.random.default_rng(0).integers(0, 255, (2, 32, 32), np.uint8)
    *_, change, left, down, right = motion_features(np.stack([frame, np.roll(frame, 2, 1)]))
    assert (change > 0.5, left, down, right > 0.5) == (True, 0, 0, True)
    assert motion_features(np.stack([frame, other]))[-3] > 0.5


@given(st.lists(st.floats(0, 1, width=32), min_size=4, max_size=4))
def test_coverage_adds_up_to_the_area_of_a_box(edges):
    (left, right), (top, bottom) = sorted(edges[:2]), sorted(edges[2:])
    covered = np.exp(log_coverage(np.float32([left, top, right, bottom]))).mean()
    assert covered == pytest.approx((right - left) * (bottom - top), abs=1e-5)


def test_a_crowd_does_not_push_out_the_ball_and_a_repeat_is_dropped():
    classes, boxes = np.zeros((100, 92), np.float32), np.full((100, 4), 0.02, np.float32)
    boxes[:, 0] = np.linspace(0.05, 0.95, 100)
    classes[:80:4, 1], classes[90:92, 37], boxes[91] = 0.95, 0.6, boxes[90]
    labels, _, _ = best_detections(classes, boxes)
    assert labels.tolist() == [1] * 11 + [37]


def test_stored_weights_are_close_and_storing_them_again_changes_nothing(tmp_path):
    weights = {"large": torch.randn(200, 200), "small": torch.randn(5)}
    save_tensors(weights, tmp_path / "a.safetensors")
    once = load_tensors(tmp_path / "a.safetensors")
    save_tensors(once, tmp_path / "b.safetensors")
    torch.testing.assert_close(once, weights, atol=0.02, rtol=0)
    torch.testing.assert_close(load_tensors(tmp_path / "b.safetensors"), once)

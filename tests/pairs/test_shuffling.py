import math

import numpy as np
import pytest
from scipy.stats import chisquare

from ppia_fast.pairs.shuffling import Shuffler


@pytest.mark.parametrize(
    ("labels", "groups", "arrangements"),
    [
        ("110000", None, 15),
        ("101010", "aabbcc", 8),
        ("11100000", "aabccdee", 10),
        ("1010011001", "aabbbccdde", 2 * 3 * 3),
    ],
)
def test_all_arrangements_are_equally_likely(labels, groups, arrangements):
    is_case = np.array(list(labels)) == "1"
    shuffler = Shuffler(is_case, groups and np.array(list(groups)), seed=0)
    drawn, counts = np.unique(shuffler.draw(0, 20_000), axis=0, return_counts=True)
    assert len(drawn) == arrangements == round(math.exp(shuffler.log_arrangements))
    assert is_case.tolist() in drawn.tolist()
    assert chisquare(counts).pvalue > 0.001


def test_mixed_patients_keep_their_labels_and_the_others_move_whole():
    groups = np.array(list("abcabcbdde"))
    is_case = np.array([1, 1, 1, 0, 0, 1, 0, 0, 0, 1], dtype=bool)
    drawn = Shuffler(is_case, groups, seed=0).draw(0, 500)
    cases = {name: drawn[:, groups == name].sum(axis=1) for name in "abcde"}
    assert [set(cases[name]) for name in "abcde"] == [{1}, {1}, {0, 2}, {0, 2}, {0, 1}]
    assert set(cases["c"] // 2 + cases["d"] // 2 + cases["e"]) == {2}


def test_seed_and_block_fix_the_draw():
    def draw(seed, block):
        return Shuffler(np.arange(40) < 15, None, seed).draw(block, 5).tolist()

    assert draw(1, 0) == draw(1, 0)
    assert draw(0, 1) != draw(1, 0) != draw(1, 1)

import argparse
import inspect

import pytest

from ppia_fast import Prepare, load_cohort
from ppia_fast.cli.cohort_options import add_cohort_options


@pytest.mark.parametrize("training", [True, False])
def test_every_option_is_a_keyword_of_the_python_interface(training):
    parser = argparse.ArgumentParser()
    add_cohort_options(parser, training=training)
    keywords = set(inspect.signature(load_cohort).parameters)
    if training:
        keywords |= {"transform", *Prepare().get_params()}
    assert set(vars(parser.parse_args(["e.tsv"]))) <= keywords


def test_repeated_options_and_the_papers_entropy():
    parser = argparse.ArgumentParser()
    add_cohort_options(parser)
    options = parser.parse_args(["e.tsv", "--class", "a", "--class", "b", "--min-entropy"])
    assert (options.classes, options.min_entropy) == (["a", "b"], 1.5)

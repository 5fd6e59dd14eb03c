import threading

import pytest

from ppia_fast import EllipsoidFN, Model, kernels
from ppia_fast.errors import InputError
from ppia_fast.evaluation import study as study_module
from ppia_fast.evaluation.study import Study
from ppia_fast.kernels import DeviceChoice


@pytest.mark.parametrize(
    ("chosen", "devices"), [("gpu:0", ["gpu:0", "gpu:1"]), ("cpu", ["cpu", "cpu"])]
)
def test_auto_takes_every_card_or_none(cohort, monkeypatch, chosen, devices):
    monkeypatch.setattr(kernels, "gpu_count", lambda: 2)
    monkeypatch.setattr(study_module, "choose_device", lambda *_: DeviceChoice(chosen, "mock"))
    both_running = threading.Barrier(2)

    def device(study, item, worker):
        both_running.wait(timeout=30)
        return worker.device

    with Study.of(cohort, None, seed=0).jobs(2, None, None) as jobs:
        assert sorted(jobs.map(device, range(2), "looking")) == devices


def test_a_network_of_other_genes_is_refused(cohort):
    with pytest.raises(InputError, match="No edge"):
        Study.of(cohort, Model(selector=EllipsoidFN([("X", "Y")])), seed=0)

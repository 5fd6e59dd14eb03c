import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    """Real cohorts, networks and native files, which cannot be shipped."""
    if not (folder := os.environ.get("PPIA_FAST_DATA")):
        pytest.skip("PPIA_FAST_DATA is not set")
    return Path(folder)

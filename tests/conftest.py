import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real data sets, which are not part of the repository."""
    folder = os.environ.get("GPUBORUTA_DATA")
    if not folder:
        pytest.skip("GPUBORUTA_DATA is not set")
    return Path(folder)

"""What all Python tests share."""

import os
import subprocess

import pytest
from checkout import ROOT, SIMULATOR, STAND_INS

# Some tests start pytest again, with other platforms for JAX.
IS_NESTED = "PYTEST_CURRENT_TEST" in os.environ


@pytest.fixture(scope="session", autouse=True)
def _up_to_date_build() -> None:
    if IS_NESTED:
        return
    stand_ins = [f"//tests/sim/{folder}:{target}" for folder, target in STAND_INS.items()]
    subprocess.run([ROOT / "dev", "build", *stand_ins], check=True)


@pytest.fixture(scope="session")
def simulator() -> dict[str, str]:
    return SIMULATOR

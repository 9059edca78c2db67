import io
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
from hypothesis import settings

from latentia.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out), dtype={"subject": str})


@pytest.fixture
def run(capsys):
    """Run a `latentia` command in this process."""

    def command(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        return Finished(status, *capsys.readouterr())

    return command


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not part of the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("LATENTIA_DATA", default))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent; set LATENTIA_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def program():
    """Find a program. Without it the test is skipped, except in CI."""

    def find(*names):
        found = next(filter(None, map(shutil.which, names)), None)
        if found is None:
            advice = f"{names[0]} is not on PATH; .ci/run shows how to install it"
            (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)
        return found

    return find


@pytest.fixture(scope="module")
def chromium(program):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium-headless-shell", "chromium"), args=["--disable-gpu"]
        )
        yield browser
        browser.close()

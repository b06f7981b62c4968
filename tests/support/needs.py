"""What a test does when something that it needs is not on the machine."""

import os

import pytest


def missing(reason):
    """Skips the test, except in CI, where a skip would hide that nothing was tested."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)

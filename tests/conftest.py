import os

import pytest
from hypothesis import settings

import zoo
from tests.support.needs import missing
from tests.support.quick_jax import compile_quickly

# Inherited by the processes that tests start. One thread each lets two test runs share two cores.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
compile_quickly()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def zoo_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        home = tmp_path_factory.mktemp("home")
        patch.setenv("ZOO_HOME", str(home))
        yield home


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("ZOO_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def data():
    from tests.support.commands import ROOT

    folder = ROOT / os.environ.get("ZOO_TEST_DATA", "../shared/data")
    if not folder.is_dir():
        missing(f"the public test data is not at {folder}; set ZOO_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def tiny():
    """The shipped translator. Tests must not change it."""
    return zoo.from_preset("transformer_tiny_ende")


@pytest.fixture
def tf():
    """For tests of `tf.data`, which work on every backend. The Makefile runs them where TensorFlow is installed."""
    import tensorflow

    return tensorflow


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    for item in items:
        if "tf" in getattr(item, "fixturenames", ()):
            item.add_marker("needs_tensorflow")

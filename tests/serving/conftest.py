import types

import pytest

from tests.serving.running import running
from tests.serving.stand_in import Echo
from zoo.serving.leaving import client_left


@pytest.fixture
def echo():
    return Echo()


@pytest.fixture
def api(echo):
    with running(echo) as api:
        yield api


@pytest.fixture
def departures(monkeypatch):
    """For each request that gets a thread, the event that says that the server has seen its client leave."""
    events = []

    def note(event):
        events.append(event)
        client_left.set(event)

    monkeypatch.setattr("zoo.serving.admission.client_left", types.SimpleNamespace(set=note))
    return events

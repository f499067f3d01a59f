import pytest

from engine.sharing.store import Store
from tests.sharing.examples import Clock


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def store(database_url, clock):
    with Store(database_url, clock=clock) as opened:
        yield opened

import pytest

from engine.reviews.store import Store
from tests.reviews.examples import Clock


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def store(database_url, clock):
    with Store(database_url, clock=clock) as opened:
        yield opened

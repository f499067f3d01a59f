import pytest


@pytest.fixture(scope="session")
def office_profile(tmp_path_factory):
    """LibreOffice takes a while to set one up."""
    return tmp_path_factory.mktemp("libreoffice")

import pytest
from tiny_encoders import tiny_clip


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The flags that choose an encoder which costs nothing."""
    return "--backbone", tiny_clip(tmp_path_factory.mktemp("clip")), "--set=encoder.runtime=torch"

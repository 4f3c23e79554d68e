import pytest

from minrisk.files import open_table
from tests.files.helpers import batches_of


@pytest.fixture
def table(tmp_path):
    """Save text or bytes as a file, and open it."""

    def save_and_open(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table([path], **options)

    return save_and_open


@pytest.fixture
def small_batches():
    with batches_of(40):
        yield

import pytest

from satred.data.io.reading import read


@pytest.fixture
def write_file(tmp_path):
    def write_content(content, name="t.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_content


@pytest.fixture
def read_content(write_file):
    """Write `content` to the file `name`, and read it with `options`."""
    return lambda content, name="t.csv", **options: read(write_file(content, name), **options)

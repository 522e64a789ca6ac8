import errno
import os

import pytest

from satred.errors import InputError, SatredError
from satred.runtime.files import open_output


def test_output_is_created_only_after_the_block_ends(tmp_path):
    with open_output(path := tmp_path / "out.txt") as file:
        file.write("温\n")
        assert not path.exists()
    assert path.read_bytes() == "温\n".encode()
    assert os.listdir(tmp_path) == ["out.txt"]


@pytest.mark.parametrize(
    ("failure", "expected_error"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), SatredError)],
)
def test_exception_preserves_the_existing_file(tmp_path, failure, expected_error):
    (path := tmp_path / "out").write_bytes(b"old")
    with pytest.raises(expected_error), open_output(path, binary=True) as file:
        file.write(b"new")
        raise failure
    assert (os.listdir(tmp_path), path.read_bytes()) == (["out"], b"old")


def test_an_input_is_never_overwritten(tmp_path):
    (input_path := tmp_path / "in.csv").write_text("data")
    (tmp_path / "link.csv").symlink_to(input_path)
    for path in (input_path, tmp_path / "link.csv", f"{tmp_path}/./in.csv"):
        with pytest.raises(InputError, match="is an input"), open_output(path, [None, "absent", input_path]):
            pass
    assert input_path.read_text() == "data"


def test_a_replaced_file_keeps_its_links_and_mode(tmp_path):
    (path := tmp_path / "out").write_text("old")
    path.chmod(0o600)
    (link := tmp_path / "link").symlink_to(path)
    with open_output(link) as file:
        assert os.fstat(file.fileno()).st_mode & 0o777 == 0o600
        file.write("new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (True, "new", 0o600)


@pytest.mark.parametrize(("name", "message"), [("no/out", "directory does not exist"), (".", "cannot write")])
def test_invalid_path_error_names_the_cause(tmp_path, name, message):
    with pytest.raises(SatredError, match=message), open_output(tmp_path / name):
        pass

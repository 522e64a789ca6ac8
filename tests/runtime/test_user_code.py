import sys

import pytest

from satred.errors import InputError
from satred.runtime.user_code import import_object


@pytest.mark.parametrize(
    ("filename", "message"),
    [("random.py", "another module is named random"), ("time.py", "named time"), ("v1.2.py", "a dot")],
)
def test_a_file_is_never_confused_with_another_module(tmp_path, monkeypatch, filename, message):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (path := tmp_path / filename).write_text("def sample(task): return []")
    with pytest.raises(InputError, match=message):
        import_object(f"{path}:sample")

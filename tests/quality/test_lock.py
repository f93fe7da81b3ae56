"""Several users may take turns at one history."""

import os
import stat
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from sqlimp import SqlimpError
from sqlimp.quality.stored.on_disk import locked

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it needs Unix's users")


@contextmanager
def as_another_user():
    """Only root can become one. Anyone else stays who they are."""
    own = os.geteuid()
    os.seteuid(own or 65534)
    try:
        yield
    finally:
        os.seteuid(own)


@pytest.fixture
def shared_folder():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


def test_a_second_user_can_take_the_lock(shared_folder):
    with locked(shared_folder / "history.json", 1):
        [lock] = shared_folder.iterdir()
        assert stat.S_IMODE(lock.stat().st_mode) == 0o666
        with as_another_user(), pytest.raises(SqlimpError, match="Another run"):
            locked(shared_folder / "history.json", 0.05).__enter__()
    with as_another_user(), locked(shared_folder / "history.json", 1):
        pass


def test_a_lock_that_cannot_be_opened_is_named(shared_folder):
    with locked(shared_folder / "other.json", 1):  # loads the library, which others may not read
        (shared_folder / ".history.json.lock").touch(0o444)
    with as_another_user(), pytest.raises(SqlimpError, match=r"history\.json\.lock'\. Delete it"):
        locked(shared_folder / "history.json", 1).__enter__()

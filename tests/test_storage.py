import pathlib
import sys

import pytest

from zoo import storage

pytestmark = pytest.mark.any_backend


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "folder/notes").mkdir(parents=True)
    for name in ("weights", "notes/mine"):
        (tmp_path / "folder" / name).write_text("old")
    return tmp_path / "folder"


def contents(folder):
    return {path.name: path.read_text() for path in folder.parent.rglob("*") if path.is_file()}


@pytest.mark.parametrize("platform", [sys.platform, "another"])
def test_a_folder_is_replaced_and_keeps_other_entries(folder, platform, monkeypatch):
    monkeypatch.setattr(sys, "platform", platform)
    with storage.atomic_folder(folder) as staged:
        (staged / "weights").write_text("new")
    assert contents(folder) == {"weights": "new", "mine": "old"}
    assert list(folder.parent.iterdir()) == [folder]


def test_an_interruption_between_two_renames_brings_the_old_folder_back(folder, monkeypatch):
    rename = pathlib.Path.rename

    def interrupted(path, target):
        if path.name.endswith(storage.PARTIAL):
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(sys, "platform", "another")
    monkeypatch.setattr(pathlib.Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), storage.atomic_folder(folder) as staged:
        (staged / "weights").write_text("new")
    assert contents(folder) == {"weights": "old", "mine": "old"}
    assert list(folder.parent.iterdir()) == [folder]

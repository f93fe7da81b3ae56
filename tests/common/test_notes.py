import copy
import pickle

import msgspec

import sqlimp
from sqlimp.common.notes import Note, NoteKind


def test_a_copy_of_a_note_keeps_its_kind_and_column():
    note = Note("Odd.", NoteKind.READING, "age")
    for again in (pickle.loads(pickle.dumps(note)), copy.deepcopy(note)):
        assert (again, again.kind, again.column) == ("Odd.", NoteKind.READING, "age")


def test_notes_are_strings_to_a_program(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("x,y\na,\n" + "a,p\nb,q\na,q\nb,q\n" * 10)
    expected = "Left out 1 row with no 'y'."
    for command in (sqlimp.rank, sqlimp.tree, sqlimp.bins):
        result = command(path, "y")
        assert result.notes[0] == expected
        # msgspec refuses a subclass of str.
        assert msgspec.json.decode(msgspec.json.encode(result.to_dict()["notes"]))[0] == expected

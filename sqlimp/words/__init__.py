"""`--words`: the words of a text, as added columns."""

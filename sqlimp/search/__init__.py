"""The one search for segments: groups of rows that a few conditions describe."""

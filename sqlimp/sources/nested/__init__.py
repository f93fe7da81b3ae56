"""Structs, lists and JSON, opened into added columns."""

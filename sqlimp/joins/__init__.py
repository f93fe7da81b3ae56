"""Columns from related tables: as they are where a key is unique, and summarised otherwise."""

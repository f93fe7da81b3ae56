"""Finds what groups the rows and what orders them, and how many rows are then worth one."""

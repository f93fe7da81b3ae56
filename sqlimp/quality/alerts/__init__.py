"""Tells people when a fault begins and when it ends."""

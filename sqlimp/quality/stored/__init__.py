"""The files that users keep: baselines, histories and rules."""

"""What a table is compared with: a pinned baseline, or its own learned past."""

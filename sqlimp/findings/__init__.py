"""What a column says in words and bars, over all rows and within groups."""

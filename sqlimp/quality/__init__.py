"""One way to judge a table: `baseline`, `check` and `monitor`."""

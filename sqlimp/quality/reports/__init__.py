"""The results of `baseline`, `check` and `monitor`, and how they are laid out."""

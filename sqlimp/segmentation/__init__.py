"""`segments` and `compare`: which rows stand out, and why a number moved."""

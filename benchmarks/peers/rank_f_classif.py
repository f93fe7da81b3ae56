"""Loads a table of numbers into pandas, and calls scikit-learn's `f_classif`: FILE."""

import sys

import pandas
from sklearn.feature_selection import f_classif

table = pandas.read_parquet(sys.argv[1])
label = table.pop("label")
print(dict(zip(table, f_classif(table, label)[1].tolist(), strict=True)))

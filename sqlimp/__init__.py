"""Which columns tell me about this label? Entropy, gain, gain ratio and Gini, counted in SQL."""

import lazy_loader

__version__ = "0.3.0"

# The stub lists the public names. They load on first use, so `--help` does not wait for DuckDB.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Stream processing for moving objects: from positions to zone crossings, encounters, stops and trips."""

import lazy_loader

__version__ = "0.1.0"

# The public names are in __init__.pyi. They load on first use, so `wakeline --help` imports neither Polars nor Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""The built-in classifiers and protocols.

The public names are listed in ``__init__.pyi`` and imported on first use, so that plugin discovery
does not import NumPy, scikit-learn or PyTorch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

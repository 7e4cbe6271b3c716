"""What a model looks at in a sample, and which parts of it are target, shadow and ground."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Figures, the HTML report and the export for Cytoscape."""

import lazy_loader

# Lazy, so that a run without a report never loads matplotlib or Jinja.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

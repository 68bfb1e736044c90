"""An evaluation as text, JSON, CSV or a page."""

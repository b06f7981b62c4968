"""`zoo serve`: LibreTranslate's API over our models, and one page."""

"""Charts and maps, as the shapes that the templates turn into SVG."""

"""Cross-sections from line lists."""

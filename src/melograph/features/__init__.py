"""From notes to symbols: lines, views and n-grams."""

"""A table's words, in the formats that other programs read."""

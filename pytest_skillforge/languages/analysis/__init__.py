"""What an edit can affect, and who uses what, in the languages that tree-sitter parses."""

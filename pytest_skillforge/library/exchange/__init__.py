"""Import and export in other tools' formats."""

"""The `Runner` for JavaScript and TypeScript."""

"""What Go, JavaScript and TypeScript share of a `Language`. A `Dialect` gives the rest."""

"""`check`: run the tests that an edit can affect, in the checkout."""

"""`nnapi check`: gives a device cases, holds it to its contract, and shrinks its failures."""

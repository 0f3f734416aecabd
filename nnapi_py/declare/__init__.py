"""The framework in which operations are declared: slots, signatures, rules and parameters."""

"""What each operation becomes: tables from operations to expressions, copies and layers."""

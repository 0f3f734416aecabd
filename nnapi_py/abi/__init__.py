"""The callbacks behind the C API. Pointers and result codes end here."""

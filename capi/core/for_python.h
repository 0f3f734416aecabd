/* What Python calls in the core. cffi reads this file too, so it has no preprocessor lines. */

/* A callback on this thread was cut short by Ctrl-C. */
void nnapi_note_interrupt(void);

bool nnapi_has_leak_sanitizer(void);

/* A block that LeakSanitizer tracks, to serve as the handle that this call gives out; or NULL. */
void* nnapi_take_handle(void);
void nnapi_free_handle(void* handle);

/* Has AddressSanitizer check an access, which numpy and generated code make unseen. */
void nnapi_check_buffer(const void* address, size_t size, bool is_written);

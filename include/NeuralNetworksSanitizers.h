/*
 * Included by NeuralNetworks.h. It does nothing unless the program is built with AddressSanitizer.
 *
 * Older sanitizer runtimes, such as GCC 12's, guess the size of a loaded library's thread-local
 * storage from its address. The leak check crashes on a wrong guess, and Python loads many
 * libraries. This turns the guess off, which only the program itself can do.
 */

#ifndef NNAPI_PY_NEURAL_NETWORKS_SANITIZERS_H
#define NNAPI_PY_NEURAL_NETWORKS_SANITIZERS_H

/* ISO C forbids a file that declares nothing. */
#include <stddef.h>

#if defined(__SANITIZE_ADDRESS__)
#define NNAPI_PY_HAS_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define NNAPI_PY_HAS_ADDRESS_SANITIZER
#endif
#endif

/* A source file with a definition of its own needs -DNNAPI_NO_LSAN_OPTIONS. */
#if defined(NNAPI_PY_HAS_ADDRESS_SANITIZER) && !defined(NNAPI_NO_LSAN_OPTIONS)
#ifdef __cplusplus
extern "C" {
#endif

__attribute__((weak, visibility("default"))) const char* __lsan_default_options(void);
const char* __lsan_default_options(void) { return "intercept_tls_get_addr=0"; }

#ifdef __cplusplus
}
#endif
#endif

#endif

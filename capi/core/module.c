/* cffi's module, and the table through which the front reaches its callbacks. */

#include "cffi_module.inc"

#define FUNCTION(returns, name, parameters, ...) .name = python_##name,
#define PROCEDURE(name, parameters, arguments) .name = python_##name,

const struct core nnapi_core = {
    .boot = nnapi_boot,
    .enter = nnapi_enter,
    .leave = nnapi_leave,
#include "functions.inc"
};

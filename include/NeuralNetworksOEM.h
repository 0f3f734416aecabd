/* Codes that Android reserved for phone makers before it had extensions. */

#ifndef NNAPI_PY_NEURAL_NETWORKS_OEM_H
#define NNAPI_PY_NEURAL_NETWORKS_OEM_H

/** Operand types whose meaning only the maker's driver knows. */
enum {
    /** A value of any length. */
    ANEURALNETWORKS_OEM_SCALAR = 10000,
    /** A tensor of bytes. */
    ANEURALNETWORKS_TENSOR_OEM_BYTE = 10001
};

enum {
    /** Takes any operands. A model may hold it, but no built-in device runs it. */
    ANEURALNETWORKS_OEM_OPERATION = 10000
};

#endif

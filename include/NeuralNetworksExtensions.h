/*
 * Operands, operations and attributes that a device adds to the Neural Networks API.
 *
 * An extension has a name such as "com.example.fft", made of a-z, 0-9, '_' and at least one dot,
 * and numbers its own types with 16 bits.
 */

#ifndef NNAPI_PY_NEURAL_NETWORKS_EXTENSIONS_H
#define NNAPI_PY_NEURAL_NETWORKS_EXTENSIONS_H

#include "NeuralNetworks.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Reports whether a device offers an extension. An unknown name is no error. */
int ANeuralNetworksDevice_getExtensionSupport(const ANeuralNetworksDevice* device,
                                              const char* extensionName,
                                              bool* isExtensionSupported);

/** Gives the code by which addOperand knows an extension's type. It holds in this process only. */
int ANeuralNetworksModel_getExtensionOperandType(ANeuralNetworksModel* model,
                                                 const char* extensionName,
                                                 uint16_t operandCodeWithinExtension,
                                                 int32_t* type);

/** Likewise gives the code by which addOperation knows an extension's operation. */
int ANeuralNetworksModel_getExtensionOperationType(ANeuralNetworksModel* model,
                                                   const char* extensionName,
                                                   uint16_t operationCodeWithinExtension,
                                                   ANeuralNetworksOperationType* type);

/** Copies parameters for an operand of an extension's type. NULL with length 0 clears them. */
int ANeuralNetworksModel_setOperandExtensionData(ANeuralNetworksModel* model, int32_t index,
                                                 const void* data, size_t length);

/**
 * Copies a hint for the device of a pinned compilation, which ignores one that it does not know.
 * Each attribute can be given once.
 */
int ANeuralNetworksCompilation_addExtensionAttribute(ANeuralNetworksCompilation* compilation,
                                                     const char* extensionName,
                                                     uint16_t attributeCodeWithinExtension,
                                                     const void* data, size_t length);

/** Likewise copies a hint for one execution, before it first runs. */
int ANeuralNetworksExecution_addExtensionAttribute(ANeuralNetworksExecution* execution,
                                                   const char* extensionName,
                                                   uint16_t attributeCodeWithinExtension,
                                                   const void* data, size_t length);

#ifdef __cplusplus
}
#endif

#endif

/* Adds two vectors. Build it with: cc add.c -o add $(nnapi config --cflags --libs) */

#include <NeuralNetworks.h>
#include <stdio.h>

/* The library has already said on stderr what went wrong. */
#define TRY(call) \
    if ((call) != ANEURALNETWORKS_NO_ERROR) return 1

int main(void) {
    const uint32_t shape[] = {4};
    const ANeuralNetworksOperandType vector = {ANEURALNETWORKS_TENSOR_FLOAT32, 1, shape, 0, 0};
    const ANeuralNetworksOperandType integer = {ANEURALNETWORKS_INT32, 0, NULL, 0, 0};
    const int32_t activation = ANEURALNETWORKS_FUSED_NONE;

    /* Operands are numbered in the order added: x, y, the activation, the sum. */
    const uint32_t operands[] = {0, 1, 2}, inputs[] = {0, 1}, outputs[] = {3};
    ANeuralNetworksModel* model;
    TRY(ANeuralNetworksModel_create(&model));
    TRY(ANeuralNetworksModel_addOperand(model, &vector));
    TRY(ANeuralNetworksModel_addOperand(model, &vector));
    TRY(ANeuralNetworksModel_addOperand(model, &integer));
    TRY(ANeuralNetworksModel_addOperand(model, &vector));
    TRY(ANeuralNetworksModel_setOperandValue(model, 2, &activation, sizeof activation));
    TRY(ANeuralNetworksModel_addOperation(model, ANEURALNETWORKS_ADD, 3, operands, 1, outputs));
    TRY(ANeuralNetworksModel_identifyInputsAndOutputs(model, 2, inputs, 1, outputs));
    TRY(ANeuralNetworksModel_finish(model));

    ANeuralNetworksCompilation* compilation;
    TRY(ANeuralNetworksCompilation_create(model, &compilation));
    TRY(ANeuralNetworksCompilation_finish(compilation));

    const float x[] = {1, 2, 3, 4}, y[] = {10, 20, 30, 40};
    float sum[4];
    ANeuralNetworksExecution* execution;
    TRY(ANeuralNetworksExecution_create(compilation, &execution));
    TRY(ANeuralNetworksExecution_setInput(execution, 0, NULL, x, sizeof x));
    TRY(ANeuralNetworksExecution_setInput(execution, 1, NULL, y, sizeof y));
    TRY(ANeuralNetworksExecution_setOutput(execution, 0, NULL, sum, sizeof sum));
    TRY(ANeuralNetworksExecution_compute(execution));
    printf("%g %g %g %g\n", sum[0], sum[1], sum[2], sum[3]);

    ANeuralNetworksExecution_free(execution);
    ANeuralNetworksCompilation_free(compilation);
    ANeuralNetworksModel_free(model);
    return 0;
}

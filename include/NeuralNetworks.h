/*
 * The Neural Networks API, up to feature level 8.
 *
 * Describe a Model, prepare it as a Compilation, then bind buffers to an Execution and compute.
 * Models, compilations and memory descriptors can be changed until `finish`, by one thread at a
 * time; afterwards changes get BAD_STATE, and threads may share them.
 *
 * A function that returns int returns a ResultCode, and explains a failure in one line on stderr.
 * Every `free` accepts NULL. Keep an object until those made from it are no longer used.
 * Times are in nanoseconds.
 */

#ifndef NNAPI_PY_NEURAL_NETWORKS_H
#define NNAPI_PY_NEURAL_NETWORKS_H

#include "NeuralNetworksSanitizers.h"
#include "NeuralNetworksTypes.h"
#include "android/api-level.h"
#include "android/hardware_buffer.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The runtime and its devices ---- */

/** The newest FeatureLevelCode that the library implements; 0 if it cannot start. */
int64_t ANeuralNetworks_getRuntimeFeatureLevel(void);

/** How long a WHILE loop may run unless the execution says otherwise: two seconds. */
uint64_t ANeuralNetworks_getDefaultLoopTimeout(void);

/** The longest loop timeout that an execution can have: fifteen seconds. */
uint64_t ANeuralNetworks_getMaximumLoopTimeout(void);

/** Reports how many devices there are. */
int ANeuralNetworks_getDeviceCount(uint32_t* numDevices);

/** Gives the device with an index below that count. An index always gives the same pointer. */
int ANeuralNetworks_getDevice(uint32_t devIndex, ANeuralNetworksDevice** device);

/** Gives the device's unique name, in UTF-8 that lives as long as the process. */
int ANeuralNetworksDevice_getName(const ANeuralNetworksDevice* device, const char** name);

/** Reports the device's DeviceTypeCode. */
int ANeuralNetworksDevice_getType(const ANeuralNetworksDevice* device, int32_t* type);

/** Gives the version of the device's driver, in UTF-8 that lives as long as the process. */
int ANeuralNetworksDevice_getVersion(const ANeuralNetworksDevice* device, const char** version);

/** Reports the device's FeatureLevelCode, which is at most the runtime's. */
int ANeuralNetworksDevice_getFeatureLevel(const ANeuralNetworksDevice* device,
                                          int64_t* featureLevel);

/** Returns once the device is able to work. */
int ANeuralNetworksDevice_wait(const ANeuralNetworksDevice* device);

/* ---- Models ---- */

/** Makes an empty model. */
int ANeuralNetworksModel_create(ANeuralNetworksModel** model);

/** Releases a model, finished or not. */
void ANeuralNetworksModel_free(ANeuralNetworksModel* model);

/**
 * Adds an operand; operands are numbered from 0 in the order added. Each must end up as exactly
 * one of: a model input, a constant, omitted, or the output of one operation.
 */
int ANeuralNetworksModel_addOperand(ANeuralNetworksModel* model,
                                    const ANeuralNetworksOperandType* type);

/**
 * Makes an operand of known shape a constant; `length` is its exact size. Up to 128 bytes are
 * copied. A longer buffer must stay alive and unchanged for as long as the model is used.
 * NULL with length 0 marks an optional operand as omitted.
 */
int ANeuralNetworksModel_setOperandValue(ANeuralNetworksModel* model, int32_t index,
                                         const void* buffer, size_t length);

/**
 * Makes an operand a constant that lies in a memory, which must stay unchanged for as long as the
 * model is used. A memory made from a descriptor will not do.
 */
int ANeuralNetworksModel_setOperandValueFromMemory(ANeuralNetworksModel* model, int32_t index,
                                                   const ANeuralNetworksMemory* memory,
                                                   size_t offset, size_t length);

/** Makes a MODEL operand refer to a finished model. Do so before adding the IF or WHILE. */
int ANeuralNetworksModel_setOperandValueFromModel(ANeuralNetworksModel* model, int32_t index,
                                                  const ANeuralNetworksModel* value);

/** Copies the scales of a per-channel operand. Do so before adding an operation that reads it. */
int ANeuralNetworksModel_setOperandSymmPerChannelQuantParams(
    ANeuralNetworksModel* model, int32_t index,
    const ANeuralNetworksSymmPerChannelQuantParams* channelQuant);

/**
 * Adds an operation on operands given by number; the order of operations does not matter.
 * Counts, types and ranks are checked now. Values and shapes are checked when computing.
 */
int ANeuralNetworksModel_addOperation(ANeuralNetworksModel* model,
                                      ANeuralNetworksOperationType type, uint32_t inputCount,
                                      const uint32_t* inputs, uint32_t outputCount,
                                      const uint32_t* outputs);

/** Names the model's inputs and outputs. Executions refer to them by position in these lists. */
int ANeuralNetworksModel_identifyInputsAndOutputs(ANeuralNetworksModel* model, uint32_t inputCount,
                                                  const uint32_t* inputs, uint32_t outputCount,
                                                  const uint32_t* outputs);

/** Permits devices to compute float32 with the range and precision of float16. Off by default. */
int ANeuralNetworksModel_relaxComputationFloat32toFloat16(ANeuralNetworksModel* model, bool allow);

/** Checks the graph and freezes it. A model that fails the check can only be freed. */
int ANeuralNetworksModel_finish(ANeuralNetworksModel* model);

/**
 * For each operation of a finished model, in the order added, reports whether any of the devices
 * can run it. `supportedOps` has room for them all.
 */
int ANeuralNetworksModel_getSupportedOperationsForDevices(
    const ANeuralNetworksModel* model, const ANeuralNetworksDevice* const* devices,
    uint32_t numDevices, bool* supportedOps);

/* ---- Compilations ---- */

/** Begins a compilation of a finished model, for whichever devices suit it. */
int ANeuralNetworksCompilation_create(ANeuralNetworksModel* model,
                                      ANeuralNetworksCompilation** compilation);

/**
 * Begins a compilation for these devices and no other. With exactly one, it is called pinned,
 * which timeouts, timing and extension attributes require.
 */
int ANeuralNetworksCompilation_createForDevices(ANeuralNetworksModel* model,
                                                const ANeuralNetworksDevice* const* devices,
                                                uint32_t numDevices,
                                                ANeuralNetworksCompilation** compilation);

/** Releases a compilation, finished or not. */
void ANeuralNetworksCompilation_free(ANeuralNetworksCompilation* compilation);

/** Gives a PreferenceCode as a hint. The default is PREFER_FAST_SINGLE_ANSWER. */
int ANeuralNetworksCompilation_setPreference(ANeuralNetworksCompilation* compilation,
                                             int32_t preference);

/** Gives a PriorityCode as a hint. */
int ANeuralNetworksCompilation_setPriority(ANeuralNetworksCompilation* compilation, int priority);

/**
 * Offers a folder in which devices may keep compiled code, and a token of 32 bytes that the caller
 * uses for no other model. Both are copied.
 */
int ANeuralNetworksCompilation_setCaching(ANeuralNetworksCompilation* compilation,
                                          const char* cacheDir, const uint8_t* token);

/** Limits how long `finish` of a pinned compilation may take. 0 lifts the limit. */
int ANeuralNetworksCompilation_setTimeout(ANeuralNetworksCompilation* compilation,
                                          uint64_t duration);

/** Compiles. Gives BAD_DATA if no chosen device runs some operation. It cannot be tried twice. */
int ANeuralNetworksCompilation_finish(ANeuralNetworksCompilation* compilation);

/** Reports the alignment, in bytes, that suits the buffer of an input best. Only a hint. */
int ANeuralNetworksCompilation_getPreferredMemoryAlignmentForInput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* alignment);

/** Reports the multiple to which the length of an input's buffer is best rounded up. */
int ANeuralNetworksCompilation_getPreferredMemoryPaddingForInput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* padding);

/** Reports the alignment, in bytes, that suits the buffer of an output best. Only a hint. */
int ANeuralNetworksCompilation_getPreferredMemoryAlignmentForOutput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* alignment);

/** Reports the multiple to which the length of an output's buffer is best rounded up. */
int ANeuralNetworksCompilation_getPreferredMemoryPaddingForOutput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* padding);

/* ---- Executions: bindings and options are fixed once the first run starts ---- */

/** Makes an execution of a finished compilation. Separate executions can run at the same time. */
int ANeuralNetworksExecution_create(ANeuralNetworksCompilation* compilation,
                                    ANeuralNetworksExecution** execution);

/** Releases an execution. It must not be running. */
void ANeuralNetworksExecution_free(ANeuralNetworksExecution* execution);

/**
 * Binds an input, once. The buffer is not copied: leave it alone while the execution runs.
 * `type` supplies the dimensions that the model leaves unknown, and may be NULL if there are none.
 * `length` is the exact size, unless padding is enabled. NULL with length 0 omits the input.
 */
int ANeuralNetworksExecution_setInput(ANeuralNetworksExecution* execution, int32_t index,
                                      const ANeuralNetworksOperandType* type, const void* buffer,
                                      size_t length);

/**
 * As setInput, with a range of a memory, at an offset aligned to the element size.
 * For a memory made from a descriptor, offset and length are 0.
 */
int ANeuralNetworksExecution_setInputFromMemory(ANeuralNetworksExecution* execution, int32_t index,
                                                const ANeuralNetworksOperandType* type,
                                                const ANeuralNetworksMemory* memory, size_t offset,
                                                size_t length);

/**
 * Binds an output, once, to a buffer that overlaps no input, constant or other output.
 * Its shape may stay unknown; if it then does not fit, the run gives OUTPUT_INSUFFICIENT_SIZE.
 */
int ANeuralNetworksExecution_setOutput(ANeuralNetworksExecution* execution, int32_t index,
                                       const ANeuralNetworksOperandType* type, void* buffer,
                                       size_t length);

/** As setOutput, with a range of a memory given as for setInputFromMemory. */
int ANeuralNetworksExecution_setOutputFromMemory(ANeuralNetworksExecution* execution, int32_t index,
                                                 const ANeuralNetworksOperandType* type,
                                                 const ANeuralNetworksMemory* memory, size_t offset,
                                                 size_t length);

/** Accepts buffers longer than their operands. Call it before binding any. */
int ANeuralNetworksExecution_enableInputAndOutputPadding(ANeuralNetworksExecution* execution,
                                                         bool enable);

/** Lets the execution run again, on the same buffers, whenever a run has ended. */
int ANeuralNetworksExecution_setReusable(ANeuralNetworksExecution* execution, bool reusable);

/** Asks for the times that getDuration reports. The compilation must be pinned. */
int ANeuralNetworksExecution_setMeasureTiming(ANeuralNetworksExecution* execution, bool measure);

/** Limits a run of a pinned compilation, from the call that starts it. 0 lifts the limit. */
int ANeuralNetworksExecution_setTimeout(ANeuralNetworksExecution* execution, uint64_t duration);

/** Limits each WHILE loop. A duration above the maximum counts as the maximum. */
int ANeuralNetworksExecution_setLoopTimeout(ANeuralNetworksExecution* execution, uint64_t duration);

/** Runs, and returns when the outputs are written. Every input and output must be bound. */
int ANeuralNetworksExecution_compute(ANeuralNetworksExecution* execution);

/** Starts a run in the background. Waiting on the event gives its result. */
int ANeuralNetworksExecution_startCompute(ANeuralNetworksExecution* execution,
                                          ANeuralNetworksEvent** event);

/**
 * Starts a run that begins once all dependencies have signalled; the call may block until then.
 * Every output's shape must be known. A `duration` other than 0 limits the run from that moment,
 * and needs a pinned compilation.
 */
int ANeuralNetworksExecution_startComputeWithDependencies(
    ANeuralNetworksExecution* execution, const ANeuralNetworksEvent* const* dependencies,
    uint32_t num_dependencies, uint64_t duration, ANeuralNetworksEvent** event);

/** As compute, within a burst of the same compilation. Gives BAD_STATE if the burst is in use. */
int ANeuralNetworksExecution_burstCompute(ANeuralNetworksExecution* execution,
                                          ANeuralNetworksBurst* burst);

/**
 * Reports an output's rank after a run. If this output did not fit its buffer, the answer is
 * written all the same and the result is OUTPUT_INSUFFICIENT_SIZE.
 */
int ANeuralNetworksExecution_getOutputOperandRank(ANeuralNetworksExecution* execution,
                                                  int32_t index, uint32_t* rank);

/** Likewise reports a tensor output's dimensions, into an array as long as its rank. */
int ANeuralNetworksExecution_getOutputOperandDimensions(ANeuralNetworksExecution* execution,
                                                        int32_t index, uint32_t* dimensions);

/** Reports the time that a DurationCode names, after a run; UINT64_MAX if it was not measured. */
int ANeuralNetworksExecution_getDuration(const ANeuralNetworksExecution* execution,
                                         int32_t durationCode, uint64_t* duration);

/* ---- Bursts ---- */

/** Makes a burst for a finished compilation. */
int ANeuralNetworksBurst_create(ANeuralNetworksCompilation* compilation,
                                ANeuralNetworksBurst** burst);

/** Releases a burst. */
void ANeuralNetworksBurst_free(ANeuralNetworksBurst* burst);

/* ---- Events ---- */

/** Waits for the event and returns the result of its run. Any thread may, any number of times. */
int ANeuralNetworksEvent_wait(ANeuralNetworksEvent* event);

/** Waits for the event, then releases it. */
void ANeuralNetworksEvent_free(ANeuralNetworksEvent* event);

/** Makes an event that signals when a descriptor becomes readable. The descriptor is duplicated. */
int ANeuralNetworksEvent_createFromSyncFenceFd(int sync_fence_fd, ANeuralNetworksEvent** event);

/** Gives a duplicate of the event's fence, which the caller closes; or -1 and BAD_DATA if none. */
int ANeuralNetworksEvent_getSyncFenceFd(const ANeuralNetworksEvent* event, int* sync_fence_fd);

/* ---- Memory ---- */

/**
 * Makes a memory of `size` bytes of a file or of shared memory, from a page-aligned offset.
 * `protect` is as for mmap. The descriptor is duplicated, so the caller may close its own.
 */
int ANeuralNetworksMemory_createFromFd(size_t size, int protect, int fd, size_t offset,
                                       ANeuralNetworksMemory** memory);

/** Makes a memory that shares the bytes of a hardware buffer of the BLOB format. */
int ANeuralNetworksMemory_createFromAHardwareBuffer(const AHardwareBuffer* ahwb,
                                                    ANeuralNetworksMemory** memory);

/**
 * Allocates a memory for the roles of a finished descriptor, and for no other use. It cannot be
 * read until a run or a copy has written it, nor after one has failed to.
 */
int ANeuralNetworksMemory_createFromDesc(const ANeuralNetworksMemoryDesc* desc,
                                         ANeuralNetworksMemory** memory);

/** Copies one memory to another of the same size. */
int ANeuralNetworksMemory_copy(const ANeuralNetworksMemory* src, const ANeuralNetworksMemory* dst);

/** Releases a memory. */
void ANeuralNetworksMemory_free(ANeuralNetworksMemory* memory);

/** Makes a descriptor with no roles. */
int ANeuralNetworksMemoryDesc_create(ANeuralNetworksMemoryDesc** desc);

/** Releases a descriptor. The memories made from it live on. */
void ANeuralNetworksMemoryDesc_free(ANeuralNetworksMemoryDesc* desc);

/**
 * Declares that the memory will be an input of a finished compilation. All roles must agree in
 * type and shape. `frequency`, in (0, 1], hints at how often this one is played.
 */
int ANeuralNetworksMemoryDesc_addInputRole(ANeuralNetworksMemoryDesc* desc,
                                           const ANeuralNetworksCompilation* compilation,
                                           uint32_t index, float frequency);

/** As addInputRole, for an output. */
int ANeuralNetworksMemoryDesc_addOutputRole(ANeuralNetworksMemoryDesc* desc,
                                            const ANeuralNetworksCompilation* compilation,
                                            uint32_t index, float frequency);

/** Supplies dimensions that the roles leave unknown. A dimension of 0 stays as it is. */
int ANeuralNetworksMemoryDesc_setDimensions(ANeuralNetworksMemoryDesc* desc, uint32_t rank,
                                            const uint32_t* dimensions);

/** Freezes a descriptor that has at least one role. */
int ANeuralNetworksMemoryDesc_finish(ANeuralNetworksMemoryDesc* desc);

#ifdef __cplusplus
}
#endif

#endif

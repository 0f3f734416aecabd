// A week's weather from a Markov chain, written as the native half of an Android app would be:
// weights mapped from an asset, input in shared memory, output in a hardware buffer, and one
// execution a day, each depending on the last. Run it with `make demo-android`.
//
// assets/weights.bin holds twelve float32 values: a matrix whose row says how likely one kind of
// weather is after each kind, then a bias of zeros.
//
//            after sun  after cloud  after rain
//   sun         0.7         0.3         0.2
//   cloud       0.2         0.4         0.4
//   rain        0.1         0.3         0.4

#include <android/NeuralNetworks.h>
#include <android/asset_manager_jni.h>
#include <android/hardware_buffer.h>
#include <android/log.h>
#include <android/sharedmem.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <vector>

// Every call here returns 0 for success.
#define CHECK(call) \
    if (call) throw std::runtime_error(#call " failed")

namespace {

constexpr char kTag[] = "forecast";
constexpr uint32_t kKinds = 3;
constexpr int kDays = 7;

using Chances = std::array<float, kKinds>;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;
using Memory = Owned<ANeuralNetworksMemory>;

// Calls a function that yields a handle through its last parameter, and owns the result.
template <class T, class Create, class... Arguments>
Owned<T> Make(void (*release)(T*), Create create, Arguments... arguments) {
    T* handle = nullptr;
    CHECK(create(arguments..., &handle));
    return {handle, release};
}

Memory TakeDescriptor(int fd, size_t offset, size_t length) {
    Memory memory = Make(ANeuralNetworksMemory_free, ANeuralNetworksMemory_createFromFd, length,
                         PROT_READ, fd, offset);
    close(fd);
    return memory;
}

Memory MapAsset(AAssetManager* assets, const char* name) {
    Owned<AAsset> asset{AAssetManager_open(assets, name, AASSET_MODE_BUFFER), AAsset_close};
    if (!asset) throw std::runtime_error("the weights are missing");
    off_t start, length;
    int fd = AAsset_openFileDescriptor(asset.get(), &start, &length);
    return TakeDescriptor(fd, start, length);
}

Memory Share(const Chances& chances) {
    int fd = ASharedMemory_create("today", sizeof chances);
    void* bytes = mmap(nullptr, sizeof chances, PROT_WRITE, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED) throw std::runtime_error("there is no shared memory");
    *static_cast<Chances*>(bytes) = chances;
    munmap(bytes, sizeof chances);
    return TakeDescriptor(fd, 0, sizeof chances);
}

// tomorrow = matrix * today
Owned<ANeuralNetworksModel> BuildModel(const ANeuralNetworksMemory* weights) {
    enum : uint32_t { kToday, kMatrix, kBias, kActivation, kTomorrow };
    const uint32_t row[] = {1, kKinds}, square[] = {kKinds, kKinds};
    const ANeuralNetworksOperandType types[] = {
        {ANEURALNETWORKS_TENSOR_FLOAT32, 2, row, 0, 0},
        {ANEURALNETWORKS_TENSOR_FLOAT32, 2, square, 0, 0},
        {ANEURALNETWORKS_TENSOR_FLOAT32, 1, &kKinds, 0, 0},
        {ANEURALNETWORKS_INT32, 0, nullptr, 0, 0},
        {ANEURALNETWORKS_TENSOR_FLOAT32, 2, row, 0, 0},
    };
    const uint32_t inputs[] = {kToday, kMatrix, kBias, kActivation}, output = kTomorrow;
    const int32_t activation = ANEURALNETWORKS_FUSED_NONE;
    const size_t matrix_size = kKinds * sizeof(Chances);

    auto owned = Make(ANeuralNetworksModel_free, ANeuralNetworksModel_create);
    ANeuralNetworksModel* model = owned.get();
    for (const auto& type : types) CHECK(ANeuralNetworksModel_addOperand(model, &type));
    CHECK(ANeuralNetworksModel_setOperandValueFromMemory(model, kMatrix, weights, 0, matrix_size));
    CHECK(ANeuralNetworksModel_setOperandValueFromMemory(model, kBias, weights, matrix_size,
                                                         sizeof(Chances)));
    CHECK(ANeuralNetworksModel_setOperandValue(model, kActivation, &activation, sizeof activation));
    CHECK(ANeuralNetworksModel_addOperation(model, ANEURALNETWORKS_FULLY_CONNECTED, 4, inputs, 1,
                                            &output));
    CHECK(ANeuralNetworksModel_identifyInputsAndOutputs(model, 1, inputs, 1, &output));
    CHECK(ANeuralNetworksModel_finish(model));
    return owned;
}

// A memory that only the device sees, to carry one day's output to the next day's input.
Memory AllocateState(const ANeuralNetworksCompilation* compilation) {
    auto desc = Make(ANeuralNetworksMemoryDesc_free, ANeuralNetworksMemoryDesc_create);
    CHECK(ANeuralNetworksMemoryDesc_addInputRole(desc.get(), compilation, 0, 1.0f));
    CHECK(ANeuralNetworksMemoryDesc_addOutputRole(desc.get(), compilation, 0, 1.0f));
    CHECK(ANeuralNetworksMemoryDesc_finish(desc.get()));
    return Make(ANeuralNetworksMemory_free, ANeuralNetworksMemory_createFromDesc, desc.get());
}

void RunWeek(ANeuralNetworksCompilation* compilation, const Memory& first, const Memory& last) {
    const Memory states[] = {AllocateState(compilation), AllocateState(compilation)};
    std::vector<Owned<ANeuralNetworksExecution>> executions;
    std::vector<Owned<ANeuralNetworksEvent>> events;
    for (int day = 1; day <= kDays; day++) {
        executions.push_back(
            Make(ANeuralNetworksExecution_free, ANeuralNetworksExecution_create, compilation));
        ANeuralNetworksExecution* execution = executions.back().get();

        // A device's own memory is bound whole, with a length of 0.
        const Memory& input = day == 1 ? first : states[day % 2];
        const Memory& output = day == kDays ? last : states[(day + 1) % 2];
        CHECK(ANeuralNetworksExecution_setInputFromMemory(execution, 0, nullptr, input.get(), 0,
                                                          day == 1 ? sizeof(Chances) : 0));
        CHECK(ANeuralNetworksExecution_setOutputFromMemory(execution, 0, nullptr, output.get(), 0,
                                                           day == kDays ? sizeof(Chances) : 0));

        const ANeuralNetworksEvent* yesterday = day == 1 ? nullptr : events.back().get();
        events.push_back(Make(ANeuralNetworksEvent_free,
                              ANeuralNetworksExecution_startComputeWithDependencies, execution,
                              &yesterday, yesterday ? 1 : 0, 0));
    }
    CHECK(ANeuralNetworksEvent_wait(events.back().get()));
}

Chances Forecast(AAssetManager* assets, const Chances& today) {
    Memory weights = MapAsset(assets, "weights.bin");
    auto model = BuildModel(weights.get());
    auto compilation =
        Make(ANeuralNetworksCompilation_free, ANeuralNetworksCompilation_create, model.get());
    CHECK(ANeuralNetworksCompilation_finish(compilation.get()));
    __android_log_print(ANDROID_LOG_INFO, kTag, "compiled; running %d days", kDays);

    const uint64_t usage = AHARDWAREBUFFER_USAGE_CPU_READ_OFTEN;
    const AHardwareBuffer_Desc blob = {
        sizeof(Chances), 1, 1, AHARDWAREBUFFER_FORMAT_BLOB, usage, 0, 0, 0};
    auto buffer = Make(AHardwareBuffer_release, AHardwareBuffer_allocate, &blob);
    RunWeek(compilation.get(), Share(today),
            Make(ANeuralNetworksMemory_free, ANeuralNetworksMemory_createFromAHardwareBuffer,
                 buffer.get()));

    void* bytes;
    CHECK(AHardwareBuffer_lock(buffer.get(), usage, -1, nullptr, &bytes));
    Chances result = *static_cast<Chances*>(bytes);
    CHECK(AHardwareBuffer_unlock(buffer.get(), nullptr));
    return result;
}

}  // namespace

int main() {
    try {
        // In an app, Java passes the JNIEnv and its AssetManager.
        auto [sun, cloud, rain] = Forecast(AAssetManager_fromJava(nullptr, nullptr), {1, 0, 0});
        std::printf("A week after sunshine: sun %.5f, cloud %.5f, rain %.5f\n", sun, cloud, rain);
        return 0;
    } catch (const std::exception& error) {
        __android_log_print(ANDROID_LOG_ERROR, kTag, "%s", error.what());
        return 1;
    }
}

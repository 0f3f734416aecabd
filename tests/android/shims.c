/* Exercises one part of libandroid, liblog or libsync, named by the argument. */

#include <android/NeuralNetworks.h>
#include <android/asset_manager_jni.h>
#include <android/log.h>
#include <android/sharedmem.h>
#include <android/sync.h>
#include <android/trace.h>
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char* map(int fd, int protection) { return mmap(NULL, 100, protection, MAP_SHARED, fd, 0); }

void shared_memory(void) {
    int fd = ASharedMemory_create(NULL, 100);
    assert(ASharedMemory_getSize(fd) == 100 && ftruncate(fd, 1) == -1);
    char* writable = map(fd, PROT_READ | PROT_WRITE);

    assert(ASharedMemory_setProt(fd, PROT_READ) == 0);
    assert(map(fd, PROT_WRITE) == MAP_FAILED);
    assert(ASharedMemory_setProt(fd, PROT_READ | PROT_WRITE) == -1);
    strcpy(writable, "shared");
    assert(strcmp(map(fd, PROT_READ), "shared") == 0);

    assert(ASharedMemory_create("empty", 0) == -1 && ASharedMemory_create("vast", -1) == -1);
    assert(ASharedMemory_getSize(-1) == 0 && ASharedMemory_getSize(STDOUT_FILENO) == 0);
}

static AAsset* open_asset(const char* name) {
    return AAssetManager_open(AAssetManager_fromJava(NULL, NULL), name, AASSET_MODE_RANDOM);
}

void assets(void) {
    AAsset* asset = open_asset("nested/letters");
    char bytes[8];
    assert(AAsset_getLength(asset) == 6 && memcmp(AAsset_getBuffer(asset), "abcdef", 6) == 0);
    assert(AAsset_read(asset, bytes, 4) == 4 && AAsset_getRemainingLength(asset) == 2);
    assert(AAsset_read(asset, bytes, 4) == 2 && memcmp(bytes, "efcd", 4) == 0);
    assert(AAsset_read(asset, bytes, 4) == 0);
    assert(AAsset_seek(asset, -5, SEEK_END) == 1 && AAsset_seek(asset, 2, SEEK_CUR) == 3);
    assert(AAsset_seek(asset, 7, SEEK_SET) == -1 && AAsset_seek(asset, -4, SEEK_CUR) == -1);

    off_t start, length;
    int fd = AAsset_openFileDescriptor(asset, &start, &length);
    AAsset_close(asset);
    assert(start == 0 && length == 6 && read(fd, bytes, 8) == 6);

    asset = open_asset("empty");
    assert(asset && AAsset_getLength(asset) == 0 && AAsset_read(asset, bytes, 8) == 0);
    AAsset_close(asset);
}

void missing_assets(void) { assert(!open_asset("absent\nname") && !open_asset("nested")); }

static const AHardwareBuffer_Desc blob = {
    .width = 6, .height = 1, .layers = 1, .format = AHARDWAREBUFFER_FORMAT_BLOB};

void hardware_buffers(void) {
    AHardwareBuffer* buffer;
    AHardwareBuffer_Desc desc = blob;
    desc.format = AHARDWAREBUFFER_FORMAT_R8G8B8_UNORM;
    assert(!AHardwareBuffer_isSupported(&desc));
    assert(AHardwareBuffer_allocate(&desc, &buffer) == -EINVAL);

    assert(AHardwareBuffer_allocate(&blob, &buffer) == 0);
    AHardwareBuffer_acquire(buffer);
    AHardwareBuffer_release(buffer);
    AHardwareBuffer_describe(buffer, &desc);
    assert(desc.width == 6 && desc.format == AHARDWAREBUFFER_FORMAT_BLOB);

    int fence[2];
    void* bytes;
    assert(pipe(fence) == 0 && write(fence[1], "", 1) == 1);
    assert(AHardwareBuffer_lock(buffer, 0, fence[0], NULL, &bytes) == 0);
    assert(memcmp(bytes, "\0\0\0\0\0", 6) == 0 && fcntl(fence[0], F_GETFD) == -1);
    assert(AHardwareBuffer_unlock(buffer, fence) == 0 && fence[0] == -1);

    AHardwareBuffer_release(buffer);
    AHardwareBuffer_release(buffer);
    assert(AHardwareBuffer_lock(buffer, 0, -1, NULL, &bytes) == -EINVAL);
}

void buffers_as_memories(void) {
    AHardwareBuffer* buffers[2];
    ANeuralNetworksMemory* memories[2];
    void* bytes[2];
    for (int i = 0; i < 2; i++) {
        assert(AHardwareBuffer_allocate(&blob, &buffers[i]) == 0);
        assert(AHardwareBuffer_lock(buffers[i], 0, -1, NULL, &bytes[i]) == 0);
        assert(ANeuralNetworksMemory_createFromAHardwareBuffer(buffers[i], &memories[i]) == 0);
    }
    strcpy(bytes[0], "bytes");
    AHardwareBuffer_release(buffers[0]);
    assert(ANeuralNetworksMemory_copy(memories[0], memories[1]) == 0);
    assert(strcmp(bytes[1], "bytes") == 0);
    assert(ANeuralNetworksMemory_createFromAHardwareBuffer(buffers[0], &memories[0]) ==
           ANEURALNETWORKS_BAD_DATA);
}

static int fence_status(int fd) {
    struct sync_file_info* info = sync_file_info(fd);
    int status = info->status;
    assert(info->num_fences == 1 && sync_get_fence_info(info)->status == status);
    sync_file_info_free(info);
    return status;
}

static int wait_through_nnapi(int fd) {
    ANeuralNetworksEvent* event;
    assert(ANeuralNetworksEvent_createFromSyncFenceFd(fd, &event) == 0);
    return ANeuralNetworksEvent_wait(event);
}

void fences(void) {
    int first[2], second[2], broken[2];
    assert(pipe(first) == 0 && pipe(second) == 0 && pipe(broken) == 0);
    int both = sync_merge("both", first[0], second[0]);
    assert(write(first[1], "!", 1) == 1 && usleep(20000) == 0);
    assert(fence_status(first[0]) == 1 && fence_status(both) == 0);
    assert(write(second[1], "!", 1) == 1);
    assert(wait_through_nnapi(both) == 0 && fence_status(both) == 1);

    close(broken[0]); /* the other end now polls as POLLERR */
    assert(fence_status(sync_merge("failed", both, broken[1])) < 0);
    assert(sync_merge("invalid", both, -1) == -1 && errno == EBADF && !sync_file_info(-1));
}

void api_levels(void) {
    ATrace_beginSection("levels");
    printf("%d %d %d", __ANDROID_API__, android_get_device_api_level(), ATrace_isEnabled());
    ATrace_endSection();
}

void logging(void) {
    assert(__android_log_print(ANDROID_LOG_WARN, "app", "%d%%", 5) == 1);
    assert(__android_log_write(ANDROID_LOG_DEBUG, NULL, "100%s\n") == 1);
    assert(__android_log_write(ANDROID_LOG_SILENT, "app", "unheard") < 0);
    __android_log_assert("x > 0", "app", NULL);
}

int main(int argc, char** argv) {
    ((void (*)(void))dlsym(RTLD_DEFAULT, argv[argc - 1]))();
    return 0;
}

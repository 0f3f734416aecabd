/* AHardwareBuffer of the BLOB format, on shared memory. */

#include <android/hardware_buffer.h>
#include <android/sharedmem.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/*
 * A handle is a serial number, never an address. So a foreign or released one is not found,
 * rather than followed, and is not mistaken for a later buffer.
 */
struct buffer {
    struct buffer* next;
    const AHardwareBuffer* handle;
    AHardwareBuffer_Desc desc;
    int fd;
    void* bytes;
    size_t references;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct buffer* buffers;
static uintptr_t last_serial;

static void lock_list(void) { pthread_mutex_lock(&mutex); }
static void unlock_list(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor)) static void survive_fork(void) {
    pthread_atfork(lock_list, unlock_list, unlock_list);
}

/* The link that points to a buffer, or the null one at the end. The list is locked. */
static struct buffer** find(const AHardwareBuffer* handle) {
    struct buffer** link = &buffers;
    while (*link && (*link)->handle != handle) link = &(*link)->next;
    return link;
}

/* A copy of a buffer's record; all zeros if there is no such buffer. */
static struct buffer look_up(const AHardwareBuffer* handle) {
    lock_list();
    struct buffer* found = *find(handle);
    struct buffer copy = found ? *found : (struct buffer){0};
    unlock_list();
    return copy;
}

int AHardwareBuffer_isSupported(const AHardwareBuffer_Desc* desc) {
    return desc && desc->format == AHARDWAREBUFFER_FORMAT_BLOB && desc->width > 0 &&
           desc->height == 1 && desc->layers == 1 && desc->rfu0 == 0 && desc->rfu1 == 0;
}

int AHardwareBuffer_allocate(const AHardwareBuffer_Desc* desc, AHardwareBuffer** outBuffer) {
    if (!outBuffer || !AHardwareBuffer_isSupported(desc)) return -EINVAL;
    int fd = ASharedMemory_create("AHardwareBuffer", desc->width);
    if (fd < 0) return -errno;
    struct buffer* buffer = malloc(sizeof *buffer);
    void* bytes =
        buffer ? mmap(NULL, desc->width, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
    if (bytes == MAP_FAILED) {
        free(buffer);
        close(fd);
        return -ENOMEM;
    }
    lock_list();
    *outBuffer = (AHardwareBuffer*)(~++last_serial << 4); /* unlike any address or small number */
    *buffer = (struct buffer){buffers, *outBuffer, *desc, fd, bytes, .references = 1};
    buffer->desc.stride = desc->width;
    buffers = buffer;
    unlock_list();
    return 0;
}

void AHardwareBuffer_acquire(AHardwareBuffer* buffer) {
    lock_list();
    struct buffer* found = *find(buffer);
    if (found) found->references++;
    unlock_list();
}

void AHardwareBuffer_release(AHardwareBuffer* buffer) {
    lock_list();
    struct buffer** link = find(buffer);
    struct buffer* found = *link;
    if (found && --found->references == 0) {
        *link = found->next;
        munmap(found->bytes, found->desc.width);
        close(found->fd);
        free(found);
    }
    unlock_list();
}

void AHardwareBuffer_describe(const AHardwareBuffer* buffer, AHardwareBuffer_Desc* outDesc) {
    if (outDesc) *outDesc = look_up(buffer).desc;
}

int AHardwareBuffer_lock(AHardwareBuffer* buffer, uint64_t usage, int32_t fence, const ARect* rect,
                         void** outVirtualAddress) {
    (void)usage, (void)rect;
    if (fence >= 0) {
        struct pollfd wanted = {.fd = fence, .events = POLLIN};
        TEMP_FAILURE_RETRY(poll(&wanted, 1, -1));
        close(fence);
    }
    if (!outVirtualAddress) return -EINVAL;
    *outVirtualAddress = look_up(buffer).bytes;
    return *outVirtualAddress ? 0 : -EINVAL;
}

int AHardwareBuffer_unlock(AHardwareBuffer* buffer, int32_t* fence) {
    if (fence) *fence = -1;
    return look_up(buffer).bytes ? 0 : -EINVAL;
}

/*
 * For libneuralnetworks, not for apps: a new descriptor of the buffer's bytes, or a negated errno,
 * which is ENOENT if there is no such buffer.
 */
int nnapi_share_hardware_buffer(const AHardwareBuffer* buffer) {
    lock_list();
    struct buffer* found = *find(buffer);
    int fd = found ? fcntl(found->fd, F_DUPFD_CLOEXEC, 0) : -1;
    int error = found ? errno : ENOENT;
    unlock_list();
    return fd >= 0 ? fd : -error;
}

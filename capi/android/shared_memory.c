/* ASharedMemory, on sealed memfds. */

#include <android/sharedmem.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Linux 5.1 has this seal, but older C libraries do not name it. */
#ifndef F_SEAL_FUTURE_WRITE
#define F_SEAL_FUTURE_WRITE 0x10
#endif

int ASharedMemory_create(const char* name, size_t size) {
    if (size == 0) {
        errno = EINVAL;
        return -1;
    }
    char label[128]; /* the kernel refuses long names */
    snprintf(label, sizeof label, "%s", name ? name : "ashmem");
    int fd = memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0) return -1;
    /* As on Android the size is final, so no mapping can lose its pages. */
    if (ftruncate(fd, (off_t)size) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

size_t ASharedMemory_getSize(int fd) {
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    bool is_region = seals >= 0 && (seals & F_SEAL_SHRINK);
    return is_region && fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
}

int ASharedMemory_setProt(int fd, int prot) {
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0) return -1;
    if (!(prot & PROT_WRITE)) return fcntl(fd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE);
    if (!(seals & F_SEAL_FUTURE_WRITE)) return 0;
    errno = EINVAL;
    return -1;
}

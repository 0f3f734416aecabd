/* libsync, on descriptors that can be polled. */

#include <android/sync.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* 1 if the fence has signalled, 0 if not yet, or a negated errno. */
static int fence_status(int fd, int timeout_ms) {
    struct pollfd fence = {.fd = fd, .events = POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&fence, 1, timeout_ms)) < 0) return -errno;
    return fence.revents & (POLLERR | POLLNVAL) ? -EIO : fence.revents != 0;
}

/*
 * The merged fence is one of a pair of sockets, and has sent a byte to the other, `signaller`.
 * Closing that makes the fence readable, and adds POLLERR if the byte is unread.
 */
struct merge {
    int parts[2], signaller;
};

static void end_merge(struct merge* merge) {
    close(merge->parts[0]);
    close(merge->parts[1]);
    close(merge->signaller);
    free(merge);
}

static void* wait_and_signal(void* argument) {
    struct merge* merge = argument;
    int first = fence_status(merge->parts[0], -1), second = fence_status(merge->parts[1], -1);
    char byte;
    if (first > 0 && second > 0 && read(merge->signaller, &byte, 1) == 1) {
        shutdown(merge->signaller, SHUT_WR); /* a forked child may hold it open too */
    }
    end_merge(merge);
    return NULL;
}

/* Signals the merged fence now if it can, or else from a thread. False with errno on failure. */
static bool start_merge(struct merge* merge) {
    if (fence_status(merge->parts[0], 0) && fence_status(merge->parts[1], 0)) {
        wait_and_signal(merge);
        return true;
    }
    /* The thread must not take the host's signals. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    errno = pthread_create(&thread, NULL, wait_and_signal, merge);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return errno == 0 && pthread_detach(thread) == 0;
}

int32_t sync_merge(const char* name, int32_t fd1, int32_t fd2) {
    (void)name;
    struct merge* merge = malloc(sizeof *merge);
    if (!merge) return -1;
    int ends[2] = {-1, -1};
    *merge = (struct merge){{fcntl(fd1, F_DUPFD_CLOEXEC, 0), fcntl(fd2, F_DUPFD_CLOEXEC, 0)}, -1};
    if (merge->parts[0] >= 0 && merge->parts[1] >= 0 &&
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        merge->signaller = ends[1];
        if (write(ends[0], "!", 1) == 1 && start_merge(merge)) return ends[0];
    }
    int cause = errno;
    close(ends[0]);
    end_merge(merge);
    errno = cause;
    return -1;
}

struct sync_file_info* sync_file_info(int32_t fd) {
    if (fcntl(fd, F_GETFD) < 0) return NULL;
    struct sync_file_info* info = calloc(1, sizeof *info + sizeof(struct sync_fence_info));
    if (!info) return NULL;
    info->num_fences = 1;
    info->sync_fence_info = (uintptr_t)(info + 1);
    info->status = sync_get_fence_info(info)->status = fence_status(fd, 0);
    return info;
}

void sync_file_info_free(struct sync_file_info* info) { free(info); }

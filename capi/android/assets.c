/* AAssetManager and AAsset, on the files of a folder. */

#include <android/asset_manager_jni.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct AAssetManager {
    const char* default_folder;
};

struct AAsset {
    int fd;
    const char* bytes;
    int64_t length;
    int64_t position;
};

AAssetManager* AAssetManager_fromJava(void* env, void* assetManager) {
    static AAssetManager manager = {"assets"};
    (void)env, (void)assetManager;
    return &manager;
}

/* Returns NULL with errno set if the descriptor is not that of a file that can be mapped. */
static AAsset* map_asset(int fd) {
    struct stat status;
    if (fstat(fd, &status) != 0) return NULL;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return NULL;
    }
    AAsset* asset = malloc(sizeof *asset);
    if (!asset) return NULL;
    *asset = (AAsset){.fd = fd, .bytes = "", .length = status.st_size};
    if (asset->length > 0) asset->bytes = mmap(NULL, asset->length, PROT_READ, MAP_PRIVATE, fd, 0);
    if (asset->bytes != MAP_FAILED) return asset;
    free(asset);
    return NULL;
}

AAsset* AAssetManager_open(AAssetManager* mgr, const char* filename, int mode) {
    (void)mode;
    if (!mgr || !filename) return NULL;
    const char* folder = secure_getenv("NNAPI_ASSETS");
    char* path;
    if (asprintf(&path, "%s/%s", folder && *folder ? folder : mgr->default_folder, filename) < 0) {
        return NULL;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO would block */
    AAsset* asset = fd >= 0 ? map_asset(fd) : NULL;
    if (!asset) {
        for (char* c = path; *c; c++) {
            if ((unsigned char)*c < ' ' || *c == '\x7f') *c = ' ';
        }
        fprintf(stderr, "nnapi-py: AAssetManager_open: %s: %m (NNAPI_ASSETS names the folder)\n",
                path);
        if (fd >= 0) close(fd);
    }
    free(path);
    return asset;
}

void AAsset_close(AAsset* asset) {
    if (!asset) return;
    if (asset->length > 0) munmap((void*)asset->bytes, asset->length);
    close(asset->fd);
    free(asset);
}

int AAsset_read(AAsset* asset, void* buf, size_t count) {
    if (!asset || !buf) return -1;
    uint64_t remaining = AAsset_getRemainingLength64(asset);
    if (count > remaining) count = remaining;
    if (count > INT_MAX) count = INT_MAX;
    memcpy(buf, asset->bytes + asset->position, count);
    asset->position += count;
    return (int)count;
}

int64_t AAsset_seek64(AAsset* asset, int64_t offset, int whence) {
    if (!asset || whence < SEEK_SET || whence > SEEK_END) return -1;
    int64_t origins[] = {[SEEK_SET] = 0, [SEEK_CUR] = asset->position, [SEEK_END] = asset->length};
    if (offset < -origins[whence] || offset > asset->length - origins[whence]) return -1;
    return asset->position = origins[whence] + offset;
}

int64_t AAsset_getLength64(AAsset* asset) { return asset ? asset->length : 0; }

int64_t AAsset_getRemainingLength64(AAsset* asset) {
    return asset ? asset->length - asset->position : 0;
}

const void* AAsset_getBuffer(AAsset* asset) { return asset ? asset->bytes : NULL; }

int AAsset_isAllocated(AAsset* asset) {
    (void)asset;
    return 0;
}

int AAsset_openFileDescriptor64(AAsset* asset, int64_t* outStart, int64_t* outLength) {
    if (!asset || !outStart || !outLength) return -1;
    *outStart = 0;
    *outLength = asset->length;
    /* Opened anew, since a duplicate would share its position with the other callers. */
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", asset->fd);
    return open(path, O_RDONLY | O_CLOEXEC);
}

off_t AAsset_seek(AAsset* asset, off_t offset, int whence) {
    return AAsset_seek64(asset, offset, whence);
}

off_t AAsset_getLength(AAsset* asset) { return AAsset_getLength64(asset); }

off_t AAsset_getRemainingLength(AAsset* asset) { return AAsset_getRemainingLength64(asset); }

int AAsset_openFileDescriptor(AAsset* asset, off_t* outStart, off_t* outLength) {
    if (!asset || !outStart || !outLength) return -1;
    int64_t start, length;
    int fd = AAsset_openFileDescriptor64(asset, &start, &length);
    *outStart = start;
    *outLength = length;
    return fd;
}

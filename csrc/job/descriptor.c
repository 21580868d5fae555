// Files and pipes, read without the host.
#include "job/source.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WAIT_MILLISECONDS = 50 };

typedef struct DescriptorStream {
    Stream stream;
    int descriptor;
    bool regular;
} DescriptorStream;

static bool read_descriptor(Stream *stream, Vm *vm, char *bytes, size_t *size) {
    const DescriptorStream *self = (DescriptorStream *)stream;
    // A pipe is not left to block, or a silent writer would keep the job from being cancelled.
    do {
        struct pollfd wanted = {.fd = self->descriptor, .events = POLLIN};
        if (self->regular || poll(&wanted, 1, WAIT_MILLISECONDS) > 0) {
            ssize_t count = read(self->descriptor, bytes, *size);
            if (count >= 0) {
                *size = (size_t)count;
                return true;
            }
            if (errno != EINTR && errno != EAGAIN) {
                return fail(vm, "%s", strerror(errno));
            }
        }
    } while (vm_poll(vm));
    return false;
}

static void free_descriptor(Stream *stream) { free(stream); }

Stream *descriptor_stream_new(int descriptor) {
    struct stat status;
    DescriptorStream *self = malloc(sizeof *self);
    if (self) {
        bool regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
        *self = (DescriptorStream){{read_descriptor, free_descriptor, 0}, descriptor, regular};
    }
    return (Stream *)self;
}

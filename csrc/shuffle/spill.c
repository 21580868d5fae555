#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for fallocate
#include "shuffle/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { MOST_AT_A_TIME = 64 << 20 };

bool spill_init(Spill *spill, const char *folder) {
    *spill = (Spill){strdup(folder), .descriptor = -1, .lock = PTHREAD_RWLOCK_INITIALIZER,
                     .space_lock = PTHREAD_MUTEX_INITIALIZER};
    return spill->folder;
}

void spill_close(Spill *spill) {
    pthread_rwlock_wrlock(&spill->lock);
    int descriptor = spill->descriptor;
    spill->descriptor = -1;
    spill->is_closed = true;
    pthread_rwlock_unlock(&spill->lock);
    if (descriptor >= 0) {
        close(descriptor);
    }
}

void spill_finalize(Spill *spill) {
    spill_close(spill);
    pthread_rwlock_destroy(&spill->lock);
    pthread_mutex_destroy(&spill->space_lock);
    for (size_t i = 0; i < COUNT_OF(spill->vacancies); i++) {
        buffer_free(&spill->vacancies[i]);
    }
    free(spill->folder);
}

COLD static bool fail_to(Vm *vm, const Spill *spill, const char *verb, int error) {
    OWNED Value folder = string_decode(vm->heap, spill->folder, strlen(spill->folder));
    return !is_absent(folder) &&
           (fail(vm,
                 "the job needs more than memory= allows, and cannot %s a temporary file in %.*s "
                 "(%s): raise memory=, or give another temp_dir=",
                 verb, SHOWN(folder), strerror(error)) ||
            vm_classify(vm, "cannot_spill", folder));
}

static bool is_unopened(const Spill *spill) { return spill->descriptor < 0 && !spill->is_closed; }

// The host is asked with no lock held, as a thread that closes the file may be holding the host's.
static bool open_once(Vm *vm, Spill *spill) {
    pthread_rwlock_rdlock(&spill->lock);
    bool is_needed = is_unopened(spill);
    pthread_rwlock_unlock(&spill->lock);
    if (!is_needed) {
        return true;
    }
    OWNED Value folder = bytes_new(vm->heap, spill->folder, strlen(spill->folder));
    Value opened = is_absent(folder) ? ABSENT : vm_call_host(vm, "open_spill_file", &folder, 1);
    if (is_absent(opened) || opened.integer < 0) {
        return !is_absent(opened) && fail_to(vm, spill, "make", (int)-opened.integer);
    }
    pthread_rwlock_wrlock(&spill->lock);
    if (is_unopened(spill)) {
        spill->descriptor = (int)opened.integer;
    } else {
        close((int)opened.integer);
    }
    pthread_rwlock_unlock(&spill->lock);
    return true;
}

// Gives 0, or the number of the error.
static int transfer(Spill *spill, bool writes, char *bytes, Region region) {
    int error = 0;
    pthread_rwlock_rdlock(&spill->lock);
    for (size_t done = 0; !error && done < region.size;) {
        size_t size = MIN(region.size - done, MOST_AT_A_TIME);
        off_t offset = region.offset + (off_t)done;
        ssize_t moved = writes ? pwrite(spill->descriptor, bytes + done, size, offset)
                               : pread(spill->descriptor, bytes + done, size, offset);
        error = moved > 0 ? 0 : moved == 0 ? EIO : errno == EINTR ? 0 : errno;
        done += (size_t)MAX(moved, 0);
    }
    pthread_rwlock_unlock(&spill->lock);
    return error;
}

// Writing over what has been read costs half as much as making the file longer.

static size_t grains_in(size_t size) { return (size + SPILL_GRAIN - 1) / SPILL_GRAIN; }

static int64_t find_space(Spill *spill, size_t grains) {
    pthread_mutex_lock(&spill->space_lock);
    int64_t offset = spill->size;
    Buffer *vacancies = grains <= MOST_GRAINS_REUSED ? &spill->vacancies[grains] : NULL;
    if (vacancies && vacancies->size > 0) {
        offset = (int64_t)load64(vacancies->bytes + (vacancies->size -= sizeof offset));
        spill->vacant_grains -= grains;
    } else {
        spill->size += (int64_t)(grains * SPILL_GRAIN);
    }
    pthread_mutex_unlock(&spill->space_lock);
    return offset;
}

static bool keep_vacant(Spill *spill, int64_t offset, size_t grains) {
    enum { MOST_VACANT_GRAINS = (128 << 20) / SPILL_GRAIN };
    pthread_mutex_lock(&spill->space_lock);
    bool keeps = grains <= MOST_GRAINS_REUSED && spill->vacant_grains < MOST_VACANT_GRAINS;
    if (keeps) {
        buffer_add(&spill->vacancies[grains], &offset, sizeof offset);
        spill->vacant_grains += grains;
    }
    pthread_mutex_unlock(&spill->space_lock);
    return keeps;
}

bool spill_write(Vm *vm, Spill *spill, Text bytes, Region *written) {
    if (!open_once(vm, spill)) {
        return false;
    }
    *written = (Region){find_space(spill, grains_in(bytes.size)), bytes.size};
    int error = transfer(spill, true, (char *)bytes.bytes, *written);
    return error ? fail_to(vm, spill, "write", error) : vm_pace(vm, bytes.size / 64);
}

bool spill_read(Vm *vm, Spill *spill, Region region, Buffer *bytes) {
    char *room = buffer_room(bytes, region.size);
    int error = room ? transfer(spill, false, room, region) : 0;
    if (!room || error) {
        return room && fail_to(vm, spill, "read", error);
    }
    bytes->size += region.size;
    return vm_pace(vm, region.size / 64);
}

// Only whole pages are given back: the system would write zeros to the rest.
static void punch_hole(MAYBE_UNUSED Spill *spill, MAYBE_UNUSED Region region) {
#ifdef FALLOC_FL_PUNCH_HOLE
    enum { PAGE = 4096 };
    off_t start = (region.offset + PAGE - 1) / PAGE * PAGE;
    off_t end = (region.offset + (off_t)region.size) / PAGE * PAGE;
    pthread_rwlock_rdlock(&spill->lock);
    if (start < end) {
        fallocate(spill->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start,
                  end - start);
    }
    pthread_rwlock_unlock(&spill->lock);
#endif
}

void spill_discard(Spill *spill, Region region) {
    if (!keep_vacant(spill, region.offset, grains_in(region.size))) {
        punch_hole(spill, region);
    }
}

// A temporary file for what does not fit in memory. It never has a name, so no other user can open
// it, and it is gone when the process ends, however that happens.
//
// A failure to make, write or read it is an error with the code "cannot_spill".
#pragma once

#include "value/text.h"
#include "vm/vm.h"

#include <pthread.h>

// What memory= and temp_dir= come to.
typedef struct Budget {
    size_t memory;
    const char *folder;
} Budget;

enum { SPILL_GRAIN = 1 << 10, MOST_GRAINS_REUSED = 80 };

typedef struct Spill {
    char *folder;
    int descriptor; // -1 until the first write, and once it is closed
    bool is_closed;
    pthread_rwlock_t lock;      // is held for reading while the descriptor is in use
    pthread_mutex_t space_lock; // for the rest
    int64_t size;
    size_t vacant_grains;
    Buffer vacancies[MOST_GRAINS_REUSED + 1]; // the offsets of those of each number of grains
} Spill;

// Some bytes of the file.
typedef struct Region {
    int64_t offset;
    size_t size;
} Region;

// It copies the folder's path. Finalize it even if this fails, for want of memory.
MUST_CHECK bool spill_init(Spill *spill, const char *folder);
void spill_finalize(Spill *spill);

// Any threads may call these four at once.

// Says where it has written them.
MUST_CHECK bool spill_write(Vm *vm, Spill *spill, Text bytes, Region *written);

// Appends to the buffer, which then has READ_SLACK after its bytes.
MUST_CHECK bool spill_read(Vm *vm, Spill *spill, Region region, Buffer *bytes);

// For a region that will not be read again. It is written over, or given back to the disk.
void spill_discard(Spill *spill, Region region);

// Gives it all back now. Whatever uses the file from then on fails.
void spill_close(Spill *spill);

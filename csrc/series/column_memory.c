// Free blocks are kept in bins by size, and join their free neighbours.
#include "series/column_memory.h"

#include "series/small_blocks.h"
#include "value/huge_pages.h"

#include <pthread.h>

enum {
    REGION_SIZE = 16 * HUGE_PAGE_SIZE,
    SMALLEST = SMALL_BLOCK_LIMIT, // smaller and larger blocks are malloc's
    LARGEST = REGION_SIZE / 8,
    GRAIN = 64,
    BIN_BITS = 3,
    BINS_PER_DOUBLING = 1 << BIN_BITS,
    BIN_COUNT = 25 * BINS_PER_DOUBLING,
};

typedef struct Block {
    uint32_t size, size_before; // with their headers; 0 past either end of the region
    bool is_free;
    bool is_purged;             // the system has had its whole huge pages back
    struct Block *next, **link; // in its bin; in a block that is in use, its contents start here
} Block;

enum { HEADER_SIZE = offsetof(Block, next), WHOLE_REGION = REGION_SIZE - GRAIN };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Block *bins[BIN_COUNT];

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor)) static void survive_forks(void) {
    pthread_atfork(lock, unlock, unlock);
}

static size_t bin_of(size_t size) {
    size_t doublings = 63 - (size_t)__builtin_clzll(size);
    return doublings * BINS_PER_DOUBLING + (size >> (doublings - BIN_BITS)) % BINS_PER_DOUBLING;
}

static Block *block_of(void *memory) { return (Block *)((char *)memory - HEADER_SIZE); }
static Block *block_after(Block *block) { return (Block *)((char *)block + block->size); }

static void set_size(Block *block, size_t size) {
    block->size = (uint32_t)size;
    block_after(block)->size_before = (uint32_t)size;
}

static void take_from_bin(Block *block) {
    *block->link = block->next;
    if (block->next) {
        block->next->link = block->link;
    }
    block->is_free = false;
}

static void absorb_free_neighbour(Block *block) {
    Block *after = block_after(block);
    if (after->is_free) {
        take_from_bin(after);
        set_size(block, block->size + after->size);
    }
}

// One empty region is kept, so that a loop which makes and drops a series does not map it each
// time.
static void give_back(Block *block) {
    absorb_free_neighbour(block);
    Block *before = (Block *)((char *)block - block->size_before);
    if (before != block && before->is_free) {
        take_from_bin(before);
        set_size(before, before->size + block->size);
        block = before;
    }
    Block **bin = &bins[bin_of(block->size)];
    if (block->size == WHOLE_REGION && *bin) {
        munmap(block, REGION_SIZE);
        return;
    }
    *block = (Block){block->size, block->size_before, true, false, *bin, bin};
    if (*bin) {
        (*bin)->link = &block->next;
    }
    *bin = block;
}

// Returns the rest as a block that is in use, or NULL if there is none.
static Block *split(Block *block, size_t size) {
    size_t excess = block->size - size;
    if (excess == 0) {
        return NULL;
    }
    char *end = (char *)block + size;
    if (((uintptr_t)block ^ (uintptr_t)end) >= HUGE_PAGE_SIZE) {
        unlock(); // as a fresh page can take milliseconds, and the block is this thread's
        touch_first_page(end, excess);
        fill_pages_ahead(end, excess);
        lock();
    }
    set_size(block, size);
    Block *rest = block_after(block);
    rest->is_free = false;
    set_size(rest, excess);
    return rest;
}

static void shorten(Block *block, size_t size) {
    Block *rest = split(block, size);
    if (rest) {
        give_back(rest);
    }
}

// The mutex is left meanwhile.
static Block *add_region(void) {
    unlock();
    Block *block =
        mmap(NULL, REGION_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block != MAP_FAILED) {
        prefer_huge_pages(block, REGION_SIZE);
        set_size(block, WHOLE_REGION);
    }
    lock();
    return block == MAP_FAILED ? NULL : block;
}

static Block *find_block(size_t size) {
    size_t bin = bin_of(size);
    bin += !bins[bin] || bins[bin]->size < size; // any block of a later bin is large enough
    while (bin < BIN_COUNT && !bins[bin]) {
        bin++;
    }
    Block *block = bin < BIN_COUNT ? bins[bin] : add_region();
    if (block && block->is_free) {
        take_from_bin(block);
    }
    return block;
}

static void *contents_of(Block *block) { return (char *)block + HEADER_SIZE; }

static size_t block_size(size_t size) { return (size + HEADER_SIZE + GRAIN - 1) / GRAIN * GRAIN; }

// A block grows only into ample space. To nibble at the holes that other columns will move to
// leaves a tenth more of the memory in scraps.
static bool grow_in_place(Block *block, size_t size) {
    Block *after = block_after(block);
    bool grows = after->is_free && after->size >= 4 * size;
    if (grows) {
        absorb_free_neighbour(block);
    }
    return grows;
}

// Resizes a block where it lies, or finds a new one if it is NULL. NULL if that cannot be done.
static void *fit(Block *block, size_t size) {
    size = block_size(size);
    lock();
    block = block ? block : find_block(size);
    bool fits = block && (block->size >= size || grow_in_place(block, size));
    if (fits) {
        shorten(block, size);
    }
    unlock();
    return fits ? contents_of(block) : NULL;
}

static void purge_free_blocks(void) {
    lock();
    for (size_t bin = bin_of(HUGE_PAGE_SIZE); bin < BIN_COUNT; bin++) {
        for (Block *block = bins[bin]; block; block = block->next) {
            if (!block->is_purged) {
                discard_huge_pages(block + 1, block->size - sizeof *block);
                block->is_purged = true;
            }
        }
    }
    unlock();
}

// A large block cannot use what the regions have free, so that goes back to the system first. One
// that is growing ends with a whole huge page, or the rest of that page would come in small ones.
static void *resize_with_malloc(void *memory, size_t old_size, size_t size) {
    enum { MALLOC_OVERHEAD = 32 };
    if (size > MAX(old_size, LARGEST)) {
        purge_free_blocks();
        size = memory ? ((size + MALLOC_OVERHEAD) | (HUGE_PAGE_SIZE - 1)) - MALLOC_OVERHEAD : size;
    }
    void *resized = realloc(memory, size);
    prefer_huge_pages(resized, size);
    return resized;
}

static bool is_middling(MAYBE_UNUSED size_t size) {
#ifdef SANITIZED
    return false; // so that the sanitizer sees each block
#else
    return size >= SMALLEST && size <= LARGEST;
#endif
}

void column_memory_free(void *memory, size_t size) {
    if (size < SMALLEST) {
        small_block_free(memory, size);
        return;
    }
    if (!is_middling(size)) {
        free(memory);
        return;
    }
    lock();
    give_back(block_of(memory));
    unlock();
}

void *column_memory_resize(void *memory, size_t old_size, size_t size) {
    if (MIN(size, old_size) >= SMALLEST && !is_middling(size) && !is_middling(old_size)) {
        return resize_with_malloc(memory, old_size, size);
    }
    if (is_middling(size) && is_middling(old_size) && fit(block_of(memory), size)) {
        return memory;
    }
    void *moved = size < SMALLEST     ? small_block_new(size)
                  : is_middling(size) ? fit(NULL, size)
                                      : resize_with_malloc(NULL, 0, size);
    if (moved && memory) {
        memcpy(moved, memory, MIN(old_size, size));
        column_memory_free(memory, old_size);
    }
    return moved;
}

void column_row_end(ColumnRow *row) {
    if (row->rest) {
        column_memory_free(contents_of(row->rest), LARGEST);
        row->rest = NULL;
    }
}

void *column_row_allocate(ColumnRow *row, size_t size) {
    if (!is_middling(size)) {
        return NULL;
    }
    if (!row->rest || row->rest->size < block_size(size)) {
        column_row_end(row);
        void *stretch = fit(NULL, LARGEST);
        if (!stretch) {
            return NULL;
        }
        row->rest = block_of(stretch);
    }
    Block *block = row->rest;
    lock();
    row->rest = split(block, block_size(size));
    unlock();
    return contents_of(block);
}

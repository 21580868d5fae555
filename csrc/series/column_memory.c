// Free blocks are kept in bins by size, and join their free neighbours.
#include "series/column_memory.h"

#include "value/huge_pages.h"

#include <pthread.h>

enum {
    REGION_SIZE = 4 * HUGE_PAGE_SIZE,
    SMALLEST = 1 << 10, // smaller and larger blocks are malloc's
    LARGEST = 1 << 20,
    GRAIN = 64,
    BINS_PER_DOUBLING = 4,
    BIN_COUNT = 24 * BINS_PER_DOUBLING,
};

typedef struct Block {
    uint32_t size, size_before; // with their headers; 0 past either end of the region
    uint64_t is_free;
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
    return doublings * BINS_PER_DOUBLING + (size >> (doublings - 2)) % BINS_PER_DOUBLING;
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
    *block = (Block){block->size, block->size_before, true, *bin, bin};
    if (*bin) {
        (*bin)->link = &block->next;
    }
    *bin = block;
}

static void shorten(Block *block, size_t size) {
    size_t excess = block->size - size;
    if (excess > 0) {
        set_size(block, size);
        block_after(block)->is_free = false;
        set_size(block_after(block), excess);
        give_back(block_after(block));
    }
}

static Block *add_region(void) {
    Block *block =
        mmap(NULL, REGION_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) {
        return NULL;
    }
    prefer_huge_pages(block, REGION_SIZE);
    set_size(block, WHOLE_REGION);
    return block;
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

// Resizes a block where it lies, or finds a new one if it is NULL. NULL if that cannot be done.
static void *fit(Block *block, size_t size) {
    size = (size + HEADER_SIZE + GRAIN - 1) / GRAIN * GRAIN;
    lock();
    if (!block) {
        block = find_block(size);
    } else if (block->size < size && block_after(block)->is_free &&
               block->size + block_after(block)->size >= size) {
        absorb_free_neighbour(block);
    }
    bool fits = block && block->size >= size;
    if (fits) {
        shorten(block, size);
    }
    unlock();
    return fits ? (char *)block + HEADER_SIZE : NULL;
}

static bool is_middling(MAYBE_UNUSED size_t size) {
#ifdef SANITIZED
    return false; // so that the sanitizer sees each block
#else
    return size >= SMALLEST && size <= LARGEST;
#endif
}

void column_memory_free(void *memory, size_t size) {
    if (!is_middling(size)) {
        free(memory);
        return;
    }
    lock();
    give_back(block_of(memory));
    unlock();
}

void *column_memory_resize(void *memory, size_t old_size, size_t size) {
    if (!is_middling(size) && !is_middling(old_size)) {
        void *resized = realloc(memory, size);
        prefer_huge_pages(resized, size);
        return resized;
    }
    if (is_middling(size) && is_middling(old_size) && fit(block_of(memory), size)) {
        return memory;
    }
    void *moved = is_middling(size) ? fit(NULL, size) : malloc(size);
    if (moved && memory) {
        memcpy(moved, memory, MIN(old_size, size));
        column_memory_free(memory, old_size);
    }
    return moved;
}

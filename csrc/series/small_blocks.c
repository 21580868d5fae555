#include "series/small_blocks.h"

#include "value/heap.h"

#include <pthread.h>

enum { GRAIN = 16, MALLOC_OVERHEAD = 8, MOST_KEPT_BYTES = 128 << 10 };

typedef struct Kept {
    FreeBlock *blocks[SMALL_BLOCK_LIMIT / GRAIN + 1];
    size_t bytes, given;
    bool is_watched; // it will be emptied when its thread ends
} Kept;

static _Thread_local Kept kept_by_thread;
static pthread_key_t thread_end;
static bool has_key;

static void free_kept(void *place) {
    Kept *kept = place;
    for (size_t i = 0; i < COUNT_OF(kept->blocks); i++) {
        for (FreeBlock *block = kept->blocks[i], *next; block; block = next) {
            next = block->next;
            free(block);
        }
    }
    *kept = (Kept){.given = kept->given};
}

__attribute__((constructor)) static void make_key(void) {
#ifndef SANITIZED // or the sanitizer would not see each block go
    has_key = pthread_key_create(&thread_end, free_kept) == 0;
#endif
}

// The sizes that malloc would round up to anyway.
INLINE size_t class_of(size_t size) { return (size + MALLOC_OVERHEAD - 1) / GRAIN; }
INLINE size_t class_size(size_t size_class) { return size_class * GRAIN + MALLOC_OVERHEAD; }

// Each mention of a thread's variable may be a call, unless its address is hidden from the
// compiler.
INLINE Kept *kept_here(void) {
    Kept *kept = &kept_by_thread;
    __asm__("" : "+r"(kept));
    return kept;
}

void *small_block_new(size_t size) {
    Kept *kept = kept_here();
    size_t size_class = class_of(size);
    FreeBlock *block = kept->blocks[size_class];
    kept->given += size;
    if (!block) {
        return malloc(has_key ? class_size(size_class) : size);
    }
    kept->blocks[size_class] = block->next;
    kept->bytes -= class_size(size_class);
    return block;
}

size_t small_bytes_given(void) { return kept_by_thread.given; }

void small_block_free(void *block, size_t size) {
    Kept *kept = kept_here();
    if (UNLIKELY(kept->bytes > MOST_KEPT_BYTES)) { // perhaps of sizes that are no longer wanted
        free_kept(kept);
    }
    if (UNLIKELY(!kept->is_watched) &&
        !(kept->is_watched = has_key && pthread_setspecific(thread_end, kept) == 0)) {
        free(block);
        return;
    }
    size_t size_class = class_of(size);
    ((FreeBlock *)block)->next = kept->blocks[size_class];
    kept->blocks[size_class] = block;
    kept->bytes += class_size(size_class);
}

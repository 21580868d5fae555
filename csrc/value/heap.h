// Memory for values. A heap belongs to one thread at a time, so nothing in it is atomic; a value
// reaches another heap only through value_copy.
#pragma once

#include "value/support.h"

enum {
    HEAP_PAGE_SIZE = 32 << 10, // pages are aligned to their size, so a block can find its heap
    HEAP_GRAIN = 8,
    HEAP_SIZE_CLASSES = 65, // class n holds blocks of n grains; 0 stands for blocks from malloc
    // Bytes that may be read, though they mean nothing, after the end of any string or input
    // block. Scanners load whole words and vectors without a loop for the tail.
    READ_SLACK = 64,
};

// Precedes every counted object. Values point just past it.
typedef struct Header {
    uint32_t references;
    uint8_t type;
    uint8_t size_class;
    bool frozen;        // by IMMUTABLE
    bool reachable : 1; // during a collection
    bool bag : 1;       // a VLIST that is one of Pig's bags
    bool lent : 1;      // see lending.h
    bool old : 1;       // a container that may be on its heap's `old` ring
    bool joined : 1;    // a long STRING or BYTES that sequence_join made
} Header;

// Starts every container, which is on one of its heap's rings.
typedef struct Ring {
    struct Ring *previous, *next;
} Ring;

typedef struct FreeBlock {
    struct FreeBlock *next;
} FreeBlock;

typedef struct Heap {
    size_t pooled_limit; // larger blocks come from malloc
    struct Page *pages;
    size_t page_count, pages_left; // in use, and left in the latest run
    char *unused, *unused_end;     // the rest of the newest page
    Ring young, old;               // containers made since and before the last heap_copy_out_views
    Ring *dying;                   // containers whose children are still to be released
    bool destroying;               // they are being seen to
    bool too_deep;                 // why value_copy failed, if not for memory
    bool holds_code;               // value_copy has brought in a macro or a function
    bool may_hold_more;    // memory or the like, which its natives or bundles must give back
    size_t footprint;      // bytes taken from malloc
    size_t copied_outside; // bytes of series columns that copies into this heap have come to share
    size_t collect_above;  // the footprint at which a collection is due
    // The strings that views point into, until heap_copy_out_views. NULL if that never comes.
    struct List *pinned;
    size_t pinned_bytes;
    // For series/growth.h: all the room that its series have grown by, and the share of the input
    // that its interpreter has had, or 0 if that is not known.
    size_t points_grown;
    double progress;
    struct Map *empty_map;           // shared by the series that have no labels
    bool (*poll)(struct Heap *heap); // vm_poll, if this is an interpreter's heap
    FreeBlock *free_blocks[HEAP_SIZE_CLASSES];
} Heap;

// All that is ever used of a heap that is not pooled.
enum { UNPOOLED_HEAP_SIZE = offsetof(Heap, free_blocks[1]) };

typedef struct Page {
    Heap *heap;
    union {
        struct Page *next; // of a pooled page
        size_t size;       // of a single block from malloc
    };
} Page;

// A heap that is not pooled takes no more than its values need: right for holding just one.
void heap_init(Heap *heap, bool pooled);

// All references from outside the heap must have been released.
void heap_finalize(Heap *heap);

// As heap_finalize, whatever still refers to its values. They must hold nothing but its pages.
void heap_abandon(Heap *heap);

// The memory that the values of a heap keep in use, if they were all copied into it.
INLINE size_t heap_weight(const Heap *heap) { return heap->footprint + heap->copied_outside; }

INLINE size_t heap_unpooled_bytes(const Heap *heap) {
    return heap->footprint - heap->page_count * HEAP_PAGE_SIZE;
}

// Whether a long algorithm on the heap's values may go on to a pass over `count` items.
INLINE bool heap_may_go_on(Heap *heap, size_t count) {
    enum { FEWEST_WORTH_A_POLL = 1 << 14 };
    return count < FEWEST_WORTH_A_POLL || !heap || !heap->poll || heap->poll(heap);
}

void heap_schedule_collection(Heap *heap);
void *heap_allocate_slowly(Heap *heap, size_t size);
void heap_free_single(void *block);

INLINE size_t heap_size_class(const Heap *heap, size_t size) {
    return size <= heap->pooled_limit ? (size + HEAP_GRAIN - 1) / HEAP_GRAIN : 0;
}

// `size` is not 0. Returns NULL if memory runs out.
INLINE void *heap_allocate(Heap *heap, size_t size) {
    FreeBlock **first = &heap->free_blocks[heap_size_class(heap, size)];
    FreeBlock *block = *first;
    if (UNLIKELY(!block)) {
        return heap_allocate_slowly(heap, size);
    }
    *first = block->next;
    return block;
}

INLINE void heap_free_class(Heap *heap, void *memory, size_t size_class) {
    if (UNLIKELY(size_class == 0)) {
        heap_free_single(memory);
        return;
    }
    FreeBlock *block = memory;
    block->next = heap->free_blocks[size_class];
    heap->free_blocks[size_class] = block;
}

INLINE void heap_free(Heap *heap, void *memory, size_t size) {
    heap_free_class(heap, memory, heap_size_class(heap, size));
}

// As realloc. `memory` may be NULL if `old_size` is 0.
void *heap_reallocate(Heap *heap, void *memory, size_t old_size, size_t size);

INLINE Header *header_of(const void *object) { return (Header *)object - 1; }

INLINE Heap *heap_of(const void *object) {
    const Header *header = header_of(object);
    if (UNLIKELY(header->size_class == 0)) {
        return ((const Page *)header - 1)->heap;
    }
    return ((const Page *)((const char *)header - (uintptr_t)header % HEAP_PAGE_SIZE))->heap;
}

// An uninitialised object with one reference, or NULL.
INLINE void *object_new(Heap *heap, unsigned type, size_t size) {
    size += sizeof(Header);
    Header *header = heap_allocate(heap, size);
    if (UNLIKELY(!header)) {
        return NULL;
    }
    *header = (Header){
        .references = 1, .type = (uint8_t)type, .size_class = (uint8_t)heap_size_class(heap, size)};
    return header + 1;
}

INLINE void ring_add(Ring *ring, Ring *member) {
    member->next = ring;
    member->previous = ring->previous;
    ring->previous->next = member;
    ring->previous = member;
}

INLINE void ring_remove(const Ring *member) {
    member->previous->next = member->next;
    member->next->previous = member->previous;
}

INLINE void ring_init(Ring *ring) { ring->previous = ring->next = ring; }

// Lets a container be refilled with views, as if it had just been made.
INLINE void container_renew(Heap *heap, void *container) {
    if (UNLIKELY(header_of(container)->old)) {
        header_of(container)->old = false;
        ring_remove(container);
        ring_add(&heap->young, container);
    }
}

INLINE void *container_new(Heap *heap, unsigned type, size_t size) {
    Ring *container = object_new(heap, type, size);
    if (LIKELY(container)) {
        ring_add(&heap->young, container);
    }
    return container;
}

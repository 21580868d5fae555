// Faulting memory in 4 KiB at a time costs a large job more than filling it does, so large blocks
// ask for huge pages. Where the system has none to give, nothing changes.
#pragma once

#include "value/support.h"

#include <sys/mman.h>

enum { HUGE_PAGE_SIZE = 2 << 20 };

INLINE void prefer_huge_pages(MAYBE_UNUSED void *memory, MAYBE_UNUSED size_t size) {
#ifdef MADV_HUGEPAGE
    // From the start of the page, or the mapping would be cut in two and realloc could not move it.
    size_t offset = (uintptr_t)memory % 4096;
    if (memory && size >= HUGE_PAGE_SIZE) {
        madvise((char *)memory - offset, size + offset, MADV_HUGEPAGE);
    }
#endif
}

// As `allocate`, for memory that is about to be written from end to end.
INLINE void *allocate_to_fill(size_t count, size_t item_size) {
    void *memory = allocate(count, item_size);
    prefer_huge_pages(memory, count * item_size);
    return memory;
}

// Gives the system back the huge pages that lie wholly within some memory, whose contents are lost.
INLINE void discard_huge_pages(void *memory, size_t size) {
    size_t skipped = -(uintptr_t)memory % HUGE_PAGE_SIZE;
    if (size >= skipped + HUGE_PAGE_SIZE) {
        size_t whole = (size - skipped) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE;
        madvise((char *)memory + skipped, whole, MADV_DONTNEED);
    }
}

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
    if (memory && size >= 2 * (size_t)HUGE_PAGE_SIZE) {
        madvise((char *)memory - offset, size + offset, MADV_HUGEPAGE);
    }
#endif
}

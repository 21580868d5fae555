// Faulting memory in 4 KiB at a time costs a large job more than filling it does, so large blocks
// ask for huge pages. Where the system has none to give, nothing changes.
//
// They can also cost six times as much as small ones: a hypervisor takes back the free ones first,
// and a kernel may have to move small pages to make one. So first touches are timed, and while they
// are slow, blocks have small pages.
#pragma once

#include "value/support.h"

#include <sys/mman.h>

enum { HUGE_PAGE_SIZE = 2 << 20 };

// These four are for memory that no other thread is using. They leave its contents as they are.

void choose_pages(char *memory, size_t size);

INLINE void prefer_huge_pages(void *memory, size_t size) {
    if (memory && size >= HUGE_PAGE_SIZE) {
        choose_pages(memory, size);
    }
}

// Touches the first byte. If that is slow, the rest has small pages after all.
void touch_first_page(char *memory, size_t size);

// Gets the pages up to the end of the first huge one. In one call, small
// pages cost half of what their faults would.
void fill_pages_ahead(char *memory, size_t size);

// As `allocate`, for memory that is about to be written from end to end.
INLINE void *allocate_to_fill(size_t count, size_t item_size) {
    void *memory = allocate(count, item_size);
    prefer_huge_pages(memory, count * item_size);
    return memory;
}

// Gives the system back the huge pages that lie wholly within some memory, whose contents are lost.
void discard_huge_pages(void *memory, size_t size);

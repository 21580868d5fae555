#include "value/huge_pages.h"

#include <stdatomic.h>
#include <time.h>

enum {
    SMALL_PAGE_SIZE = 4 << 10,
    SLOW_NANOSECONDS = 1500000, // twice what the small pages of a huge one take
    PAGES_IN_A_TRIAL = 16,
    BYTES_BETWEEN_TRIALS = 64 << 20,
};

// What may still have small pages before huge ones are tried again.
static _Atomic int64_t small_bytes_left;

static size_t gap_to_huge_page(const char *memory) { return -(uintptr_t)memory % HUGE_PAGE_SIZE; }

static void advise(MAYBE_UNUSED char *memory, MAYBE_UNUSED size_t size, MAYBE_UNUSED bool huge) {
#ifdef MADV_HUGEPAGE
    // From the start of the page, or the mapping would be cut in two and realloc could not move it.
    size_t offset = (uintptr_t)memory % SMALL_PAGE_SIZE;
    madvise(memory - offset, size + offset, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
#endif
}

static int64_t thread_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

// Each touch is one instruction, as a read before a write would fault twice.
static int64_t time_to_touch(char *memory, size_t pages) {
    int64_t start = thread_nanoseconds();
    for (size_t page = 0; page < pages; page++) {
        atomic_fetch_or((volatile _Atomic char *)memory + page * SMALL_PAGE_SIZE, 0);
    }
    return thread_nanoseconds() - start;
}

// Once the system has run out of small pages that are ready, those are no quicker.
static void try_huge_page(char *memory, size_t size, size_t place) {
    int64_t huge = time_to_touch(memory + place, 1);
    size_t next = place + 1 + gap_to_huge_page(memory + place + 1);
    if (huge < SLOW_NANOSECONDS || next + PAGES_IN_A_TRIAL * (size_t)SMALL_PAGE_SIZE > size) {
        return;
    }
    advise(memory, size, false);
    int64_t small = time_to_touch(memory + next, PAGES_IN_A_TRIAL);
    if (small * (HUGE_PAGE_SIZE / SMALL_PAGE_SIZE / PAGES_IN_A_TRIAL) < huge) {
        small_bytes_left = BYTES_BETWEEN_TRIALS;
    } else {
        advise(memory, size, true);
    }
}

void touch_first_page(char *memory, size_t size) { try_huge_page(memory, size, 0); }

void fill_pages_ahead(MAYBE_UNUSED char *memory, MAYBE_UNUSED size_t size) {
#ifdef MADV_POPULATE_WRITE
    size_t offset = (uintptr_t)memory % SMALL_PAGE_SIZE;
    madvise(memory - offset, offset + MIN(1 + gap_to_huge_page(memory + 1), size),
            MADV_POPULATE_WRITE);
#endif
}

void choose_pages(char *memory, size_t size) {
    bool huge = small_bytes_left <= 0;
    advise(memory, size, huge);
    if (huge) {
        try_huge_page(memory, size, gap_to_huge_page(memory));
    } else {
        small_bytes_left -= (int64_t)size;
    }
}

void discard_huge_pages(void *memory, size_t size) {
    size_t skipped = gap_to_huge_page(memory);
    if (size >= skipped + HUGE_PAGE_SIZE) {
        size_t whole = (size - skipped) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE;
        madvise((char *)memory + skipped, whole, MADV_DONTNEED);
    }
}

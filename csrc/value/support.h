// Compiler attributes and scratch memory, for every file of the core.
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define MUST_CHECK __attribute__((warn_unused_result))
#define MAYBE_UNUSED __attribute__((unused))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

// Room for `count` items, or NULL. Unlike malloc, it has no trouble with zero or an overflow.
INLINE void *reallocate(void *memory, size_t count, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > PTRDIFF_MAX) {
        return NULL;
    }
    return realloc(memory, MAX(size, 1));
}

INLINE void *allocate(size_t count, size_t item_size) { return reallocate(NULL, count, item_size); }

// `SCRATCH double *weights = allocate(...)` is freed on every way out of its scope.
INLINE void free_place(void *place) {
    if (*(void **)place) { // which the compiler can often tell
        free(*(void **)place);
    }
}
#define SCRATCH __attribute__((cleanup(free_place)))

// For a size that is a constant. GCC clears more than 64 bytes with an instruction that takes
// longer to start than these stores take to end.
INLINE void clear_quickly(void *memory, size_t size) {
    for (size_t at = 0; at < size; at += 64) {
        memset((char *)memory + at, 0, MIN(size - at, 64));
    }
}

// Takes a line of the cache from the core that has it. On x86-64 the builtin would only share it.
INLINE void prefetch_to_write(const void *memory) {
#ifdef __x86_64__
    __asm__ volatile("prefetchw (%0)" : : "r"(memory));
#else
    __builtin_prefetch(memory, 1);
#endif
}

INLINE uint64_t load64(const void *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(void *) == 8,
               "the core needs a 64-bit little-endian machine");

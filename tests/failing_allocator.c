// In a sanitized build the linker sends the core's allocations here, so that a test can fail one.
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);

// The allocation that takes this to 0 fails.
__attribute__((visibility("default"))) atomic_long allocations_until_failure;

static bool fails(void) {
    return allocations_until_failure > 0 && --allocations_until_failure == 0;
}

void *__wrap_malloc(size_t size) { return fails() ? NULL : __real_malloc(size); }
void *__wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : __real_calloc(count, size);
}
void *__wrap_realloc(void *memory, size_t size) {
    return fails() ? NULL : __real_realloc(memory, size);
}
// NOLINTEND(bugprone-reserved-identifier)

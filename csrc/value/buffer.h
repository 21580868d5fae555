// Builds text or bytes. A failure to grow is remembered, so only the final result needs a check.
#pragma once

#include "value/string.h"

#include <stdarg.h>

typedef struct Buffer {
    char *bytes;
    size_t size, capacity;
    bool failed;
    bool is_on_stack; // `bytes` are not malloc's
} Buffer;

INLINE void buffer_free(const Buffer *buffer) {
    if (!buffer->is_on_stack) {
        free(buffer->bytes);
    }
}
#define OWNED_BUFFER __attribute__((cleanup(buffer_free)))

// Declares an owned Buffer that starts on the C stack, so that short text costs no allocation.
#define LOCAL_BUFFER(name)                                                                         \
    char name##_start[512 + READ_SLACK];                                                           \
    OWNED_BUFFER Buffer name = {name##_start, 0, sizeof name##_start - READ_SLACK, false, true}

bool buffer_grow(Buffer *buffer, size_t more);

// Room for `more` bytes, or NULL. The caller adds what it wrote to `size`.
INLINE char *buffer_room(Buffer *buffer, size_t more) {
    bool fits = more < buffer->capacity - buffer->size || buffer_grow(buffer, more);
    return fits ? buffer->bytes + buffer->size : NULL;
}

INLINE void buffer_add(Buffer *buffer, const void *bytes, size_t size) {
    char *room = buffer_room(buffer, size);
    if (room && size > 0) {
        memcpy(room, bytes, size);
        buffer->size += size;
    }
}

INLINE void buffer_add_byte(Buffer *buffer, int byte) {
    buffer_add(buffer, &(char){(char)byte}, 1);
}

INLINE void buffer_add_text(Buffer *buffer, const char *terminated) {
    buffer_add(buffer, terminated, strlen(terminated));
}

// `offset` is at most the size.
void buffer_insert(Buffer *buffer, size_t offset, const char *terminated);

// These two join a low surrogate to a high one that ends the buffer.
void buffer_add_code_point(Buffer *buffer, uint32_t code_point);
INLINE void buffer_add_string(Buffer *buffer, Value string) {
    const char *text = string.bytes, *end = text + size_of(string);
    if (UNLIKELY(text < end && (unsigned char)*text == 0xED)) {
        buffer_add_code_point(buffer, utf8_next(&text));
    }
    buffer_add(buffer, text, (size_t)(end - text));
}

// Turns each %XX into its byte and leaves + alone. False at a % without two hexadecimal digits.
bool buffer_add_percent_decoded(Buffer *buffer, const char *text, size_t size);

PRINTF_LIKE(2) void buffer_printf(Buffer *buffer, const char *format, ...);
void buffer_vprintf(Buffer *buffer, const char *format, va_list arguments);

Value buffer_string(Heap *heap, const Buffer *buffer);
Value buffer_bytes(Heap *heap, const Buffer *buffer);

// As buffer_string, for what is known to be ASCII.
INLINE Value buffer_ascii(Heap *heap, const Buffer *buffer) {
    return buffer->failed
               ? ABSENT
               : string_copy_by_words(heap, string_view(buffer->bytes, buffer->size, true));
}

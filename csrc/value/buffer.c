#include "value/buffer.h"

#include "value/number.h"

#include <stdio.h>

bool buffer_grow(Buffer *buffer, size_t more) {
    char *bytes = NULL;
    size_t capacity = MAX(buffer->size + more + 1, 2 * buffer->capacity + 128);
    if (!buffer->failed && more <= MAX_STRING_SIZE && buffer->size + more <= MAX_STRING_SIZE) {
        bytes = realloc(buffer->is_on_stack ? NULL : buffer->bytes, capacity + READ_SLACK);
    }
    if (!bytes) {
        buffer->failed = true;
        return false;
    }
    buffer->bytes = buffer->is_on_stack ? memcpy(bytes, buffer->bytes, buffer->size) : bytes;
    buffer->is_on_stack = false;
    buffer->capacity = capacity;
    return true;
}

void buffer_insert(Buffer *buffer, size_t offset, const char *terminated) {
    size_t size = strlen(terminated);
    if (size > 0 && buffer_room(buffer, size)) {
        memmove(buffer->bytes + offset + size, buffer->bytes + offset, buffer->size - offset);
        memcpy(buffer->bytes + offset, terminated, size);
        buffer->size += size;
    }
}

void buffer_add_code_point(Buffer *buffer, uint32_t code_point) {
    if (code_point >> 10 == 0xDC00 >> 10 && buffer->size >= 3) {
        const char *last = buffer->bytes + buffer->size - 3;
        if ((unsigned char)last[0] == 0xED && (last[1] & 0xF0) == 0xA0) {
            code_point = (utf8_next(&last) - 0xD7C0) << 10 | (code_point & 0x3FF);
            buffer->size -= 3;
        }
    }
    char *room = buffer_room(buffer, 4);
    if (room) {
        buffer->size += utf8_encode(code_point, room);
    }
}

bool buffer_add_percent_decoded(Buffer *buffer, const char *text, size_t size) {
    char *out = buffer_room(buffer, size);
    if (!out) {
        return true;
    }
    for (size_t i = 0; i < size; i++) {
        if (LIKELY(text[i] != '%')) {
            *out++ = text[i];
        } else if (size - i >= 3 && (digit_value(text[i + 1]) | digit_value(text[i + 2])) < 16) {
            *out++ = (char)(digit_value(text[i + 1]) << 4 | digit_value(text[i + 2]));
            i += 2;
        } else {
            return false;
        }
    }
    buffer->size = (size_t)(out - buffer->bytes);
    return true;
}

void buffer_vprintf(Buffer *buffer, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    enum { USUAL_SIZE = 100 };
    char *room = buffer_room(buffer, USUAL_SIZE);
    size_t size = room ? (size_t)vsnprintf(room, USUAL_SIZE + 1, format, again) : 0;
    va_end(again);
    if (size > USUAL_SIZE && (room = buffer_room(buffer, size))) {
        (void)vsnprintf(room, size + 1, format, arguments);
    }
    buffer->size += room ? size : 0;
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

Value buffer_string(Heap *heap, const Buffer *buffer) {
    return buffer->failed ? ABSENT : string_new(heap, buffer->bytes, buffer->size);
}

Value buffer_bytes(Heap *heap, const Buffer *buffer) {
    return buffer->failed ? ABSENT : bytes_new(heap, buffer->bytes, buffer->size);
}

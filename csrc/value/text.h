// A run of bytes that something else owns, and ways to take it apart.
#pragma once

#include "value/number.h"

#include <strings.h>

typedef struct Text {
    const char *bytes;
    size_t size;
} Text;

// For messages: printf("'%.*s'", SHOWN_TEXT(line)).
#define SHOWN_TEXT(text) (int)utf8_valid_prefix((text).bytes, MIN((text).size, 200)), (text).bytes

INLINE Text text_of(Value string) { return (Text){string.bytes, size_of(string)}; }

INLINE bool text_equal(Text a, Text b) {
    return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

INLINE bool text_is(Text text, const char *terminated) {
    return text_equal(text, (Text){terminated, strlen(terminated)});
}

// For a word of ASCII, which is most often spelt just so.
INLINE bool text_is_in_any_case(Text text, const char *word) {
    return text_is(text, word) ||
           (text.size == strlen(word) && strncasecmp(text.bytes, word, text.size) == 0);
}

INLINE Text text_after(Text text, size_t count) {
    return (Text){text.bytes + count, text.size - count};
}

INLINE Text text_trimmed(Text text) {
    trim_blanks(&text.bytes, &text.size);
    return text;
}

// Moves past a prefix, if it is there.
INLINE bool text_skip(Text *text, const char *prefix) {
    size_t size = strlen(prefix);
    bool found = text->size >= size && memcmp(text->bytes, prefix, size) == 0;
    *text = text_after(*text, found ? size : 0);
    return found;
}

// Gives what precedes the first `separator`, and moves past that. Without one, nothing changes.
INLINE bool text_cut(Text *text, char separator, Text *head) {
    const char *found = memchr(text->bytes, separator, text->size);
    if (found) {
        *head = (Text){text->bytes, (size_t)(found - text->bytes)};
        *text = text_after(*text, head->size + 1);
    }
    return found;
}

// Gives what precedes the first `separator`, or else all, and moves past that.
INLINE Text text_next(Text *text, char separator) {
    Text head = *text;
    if (!text_cut(text, separator, &head)) {
        *text = text_after(*text, text->size);
    }
    return head;
}

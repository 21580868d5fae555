// Cuts code into tokens, skipping comments.
#pragma once

#include "vm/vm.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_FAILED,
    TOKEN_LITERAL,
    TOKEN_OPEN_MACRO,
    TOKEN_CLOSE_MACRO,
    // The value of the rest is a name, without its prefix.
    TOKEN_LOAD,       // $name
    TOKEN_LOAD_EARLY, // !$name
    TOKEN_RUN,        // @name
    TOKEN_FUNCTION,
} TokenKind;

typedef struct Tokens {
    Vm *vm;
    const char *text, *end;
    const char *next;
    const char *start; // of the latest token
} Tokens;

// Hands over the token's value, if it has one.
TokenKind tokens_next(Tokens *tokens, Value *value);

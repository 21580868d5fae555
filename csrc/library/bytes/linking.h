// Calls, with no lock, into a C library that one of the host's own modules is linked with. The core
// is built without its headers, so each user declares the functions from the library's manual.
#pragma once

#include "vm/vm.h"

typedef struct Library {
    const char *name;           // as the host knows it
    const char *const *symbols; // up to a NULL
    void *functions;            // a struct with a pointer for each symbol, in order
    // Of what each interpreter keeps between calls, which starts with a Native.
    NativeClass workspace_class;
    size_t workspace_size;
    _Atomic enum { NOT_TRIED, LINKED, HIDDEN } state;
} Library;

// The interpreter's workspace, which starts as zeros. It is NULL if the host was built in a way
// that hides the library, and the system has none: the host's services must then do the work.
MUST_CHECK bool library_workspace(Vm *vm, Library *library, void **workspace);

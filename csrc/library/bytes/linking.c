#include "library/bytes/linking.h"

#include "value/text.h"

#include <dlfcn.h>
#include <pthread.h>

// A handle finds the symbols of what its file is linked with too. `file` is BYTES, or NULL for the
// program itself.
static bool find_symbols(const Library *library, Value file) {
    SCRATCH char *path = is_bytes(file) ? strndup(file.bytes, size_of(file)) : NULL;
    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    bool found = handle != NULL;
    for (size_t i = 0; found && library->symbols[i]; i++) {
        void *address = dlsym(handle, library->symbols[i]);
        memcpy((char *)library->functions + i * sizeof address, &address, sizeof address);
        found = address != NULL;
    }
    return found;
}

static bool link_library(Vm *vm, Library *library) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    OWNED Value name = string_from(vm->heap, library->name);
    OWNED Value files = is_absent(name) ? ABSENT : vm_call_host(vm, "library_files", &name, 1);
    if (!is_list(files)) {
        return false;
    }
    pthread_mutex_lock(&lock);
    if (library->state == NOT_TRIED) {
        bool found = false;
        for (size_t i = 0; !found && i < files.list->size; i++) {
            found = find_symbols(library, files.list->items[i]);
        }
        library->state = found ? LINKED : HIDDEN;
    }
    pthread_mutex_unlock(&lock);
    return true;
}

static Value new_workspace(Vm *vm, Value address) {
    Library *library = address.object;
    if (library->state == NOT_TRIED && !link_library(vm, library)) {
        return ABSENT;
    }
    if (library->state == HIDDEN) {
        return NULL_VALUE;
    }
    Native *workspace = native_new(vm->heap, TYPE_FOREIGN, library->workspace_size);
    if (workspace) {
        memset(workspace, 0, library->workspace_size);
        workspace->class = &library->workspace_class;
    }
    return object_value(workspace);
}

bool library_workspace(Vm *vm, Library *library, void **workspace) {
    Value address = {.tag = TYPE_LONG, .object = library};
    Value known = vm_remember(vm, address, new_workspace);
    *workspace = is_native(known) ? known.object : NULL;
    return !is_absent(known);
}

// gzip, by the host's zlib. Each takes BYTES and gives BYTES, or fails and returns ABSENT.
#pragma once

#include "vm/vm.h"

INLINE Value gzip_bytes(Vm *vm, Value bytes) {
    return is_absent(bytes) ? ABSENT : vm_call_host(vm, "gzip", &bytes, 1);
}

// The same, but the result may be somewhat longer.
INLINE Value gzip_bytes_quickly(Vm *vm, Value bytes) {
    return is_absent(bytes) ? ABSENT : vm_call_host(vm, "gzip_quickly", &bytes, 1);
}

// Fails rather than give more than 1 GiB.
INLINE Value gunzip_bytes(Vm *vm, Value bytes) {
    return is_absent(bytes) ? ABSENT : vm_call_host(vm, "gunzip", &bytes, 1);
}

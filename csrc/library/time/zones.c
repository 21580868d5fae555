// Time zones by name. An interpreter reads each one once.
#include "library/time/dates.h"
#include "time/cursor.h"

// Z, +05:30 or +0530, which may follow UTC, UT or GMT.
static bool names_offset(Value name, int64_t *offset) {
    static const char *const prefixes[] = {"UTC", "UT", "GMT"};
    Cursor cursor = cursor_new(name.bytes, size_of(name));
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        size_t size = strlen(prefixes[i]);
        if (size <= size_of(name) && memcmp(name.bytes, prefixes[i], size) == 0) {
            cursor.at += size;
            *offset = 0;
            return at_end(&cursor) || (read_offset(&cursor, true, offset) && at_end(&cursor));
        }
    }
    return read_offset(&cursor, true, offset) && at_end(&cursor);
}

static Value load_zone(Vm *vm, Value name) {
    int64_t offset;
    if (names_offset(name, &offset)) {
        return zone_of_offset(vm->heap, offset);
    }
    OWNED Value file = vm_call_host(vm, "read_time_zone", &name, 1);
    Value zone = is_bytes(file) ? zone_of_file(vm->heap, file) : share(file);
    if (is_null(zone)) {
        vm_record_error(vm, "knows no time zone '%.*s': use a name like Europe/Paris, or +01:00",
                        SHOWN(name));
        return ABSENT;
    }
    return zone;
}

Value find_zone_value(Vm *vm, Value name) { return vm_remember(vm, name, load_zone); }

const Zone *find_zone(Vm *vm, Value name) {
    if (is_absent(name)) {
        return &UTC_ZONE;
    }
    Value zone = find_zone_value(vm, name);
    return is_absent(zone) ? NULL : zone_in(zone);
}

#include "hadoop/fixed.h"

typedef struct FixedRecords {
    Intake intake;
    size_t size;
} FixedRecords;

static bool is_in_split(const Intake *intake) {
    return intake->split.decoded || intake_offset(intake) < intake->split.end;
}

static bool read_fixed(Source *source, Vm *vm, Record *records, size_t *count) {
    Intake *intake = (Intake *)source;
    size_t most = *count, size = ((FixedRecords *)source)->size;
    *count = 0;
    if (!is_in_split(intake)) {
        return true;
    }
    if (!intake_fill(intake, vm, size)) {
        return false;
    }
    size_t left = intake_unread(intake).size;
    if (left > 0 && left < size) {
        return fail(vm, "the record at offset %" PRId64 " has only %zu of its %zu bytes",
                    intake_offset(intake), left, size);
    }
    for (most = MIN(most, left / size); *count < most && is_in_split(intake);
         intake->used += size) {
        Value bytes = bytes_new(vm->heap, intake_unread(intake).bytes, size);
        if (is_absent(bytes)) {
            return *count > 0;
        }
        records[(*count)++] = (Record){long_value(intake_offset(intake)), bytes};
    }
    return true;
}

Source *fixed_records_new(Split split, size_t size) {
    FixedRecords *reader = reader_new(split, sizeof *reader);
    if (reader) {
        reader->intake = (Intake){{.read = read_fixed, .free = intake_free}, .split = split};
        reader->size = size;
    }
    return (Source *)reader;
}

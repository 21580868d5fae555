#include "groups/held.h"

#include "value/sort.h"

bool held_init(Held *held) {
    held->next_position = UINT64_MAX;
    return (held->output.batch = batch_new());
}

void held_finalize(Held *held) {
    if (held->output.batch) {
        held->output.batch->source.free(&held->output.batch->source);
    }
    buffer_free(&held->output.positions);
    buffer_free(&held->order);
    failure_clear(&held->failure);
}

void held_add_failure(Held *held, Vm *vm, uint64_t position, Culprit culprit) {
    buffer_add(&held->output.positions, &position, sizeof position);
    held->culprit = culprit;
    held->failure = vm->failure;
    vm->failure = (Failure){0};
}

static size_t next_index(const Held *held) {
    return ((const uint32_t *)held->order.bytes)[held->given];
}

static void look_ahead(Held *held) {
    if (held->given < held->count) {
        held->next_position = ((const uint64_t *)held->output.positions.bytes)[next_index(held)];
        return;
    }
    held->next_position = UINT64_MAX;
    held->output.positions.size = held->given = held->count = 0;
    batch_clear(held->output.batch);
}

bool held_sort(Held *held) {
    const Buffer *positions = &held->output.positions;
    size_t count = positions->size / sizeof(uint64_t);
    if (count == 0 || positions->failed) {
        return !positions->failed;
    }
    uint32_t *order = (uint32_t *)buffer_room(&held->order, count * sizeof *order);
    if (!order || !rank_keys(NULL, (const int64_t *)positions->bytes, count, false, order)) {
        return false;
    }
    held->count = count;
    look_ahead(held);
    return true;
}

bool held_give(Held *held, Vm *vm, Culprit *culprit) {
    size_t index = next_index(held);
    bool ok = index < batch_size(held->output.batch);
    if (ok) {
        Record record = batch_record(held->output.batch, index);
        ok = feed_emit(vm, record.key, record.value);
    } else {
        *culprit = held->culprit;
        failure_clear(&vm->failure);
        vm->failure = held->failure;
        held->failure = (Failure){0};
        held->culprit.group = NULL;
    }
    held->given++;
    look_ahead(held);
    return ok;
}

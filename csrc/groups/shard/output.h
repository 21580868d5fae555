// Gives each record that a shard emits its position, and says when they are due to go out.
#pragma once

#include "groups/shard.h"

INLINE bool note_output(Shard *shard) {
    Buffer *positions = &shard->output->positions;
    for (; shard->noted < shard->feed.output->size; shard->noted += 2) {
        buffer_add(positions, &shard->position, sizeof shard->position);
        shard->lane_emitted++;
    }
    return !positions->failed;
}

INLINE bool is_output_due(const Shard *shard) {
    return shard->noted > 0 &&
           (feed_is_full(&shard->feed) ||
            shard->vm->last_poll_time - shard->started > LONGEST_DELAY_NANOSECONDS);
}

INLINE bool open_output(Shard *shard, Output *output) {
    shard->output = output;
    shard->feed.output = output->batch->items;
    shard->noted = shard->feed.output->size;
    shard->culprit = (Culprit){.row = NO_ROW};
    shard->vm->feed = &shard->feed;
    scale_resume(&shard->scale);
    bool ok = vm_pace(shard->vm, 1);
    shard->started = shard->vm->last_poll_time;
    return ok;
}

INLINE Outcome close_output(Shard *shard, bool ok, bool is_done) {
    Vm *vm = shard->vm;
    vm->feed = NULL;
    scale_update(&shard->scale);
    vm_drop(vm, vm_depth(vm));
    return !(note_output(shard) && ok) ? OUTCOME_SCRIPT_FAILED
           : is_done                   ? OUTCOME_EXHAUSTED
                                       : OUTCOME_MORE;
}

// A lane is run key by key, so that a group's frame is moved once for many rows, and what that
// emits is held. If much is, or a row fails, the rest of the lane is run in input order.
#include "groups/shard.h"

#include "groups/shard/feeding.h"
#include "groups/shard/look_up.h"
#include "groups/shard/output.h"
#include "groups/shard/parts.h"
#include "groups/shard/sorted.h"

bool shard_start(Shard *shard, Vm *vm, GroupScript script, Value *reason) {
    Value kept[] = {script.parts[PART_BEGIN], script.parts[PART_EACH], script.parts[PART_END],
                    script.names.cells,       script.names.key,        script.names.key_columns};
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        share(kept[i]);
    }
    shard->vm = vm;
    shard->script = script;
    shard->feed.row = script.adds ? &script.adds->row : NULL;
    shard->feed.cell = current_cell;
    Bindings *bindings = &shard->bindings;
    bool is_known = is_macro(script.parts[PART_EACH]);
    if (!held_init(&shard->held) || !bindings_init(bindings, vm, script.names) ||
        (is_known && !wire_shared_macros(shard)) ||
        !(vm->heap->pinned = list_new(vm->heap, 0).list)) {
        return false;
    }
    Value parts[] = {script.parts[PART_BEGIN], shard->each, shard->end};
    if (!frame_layout_init(&shard->layout, vm, is_known ? parts : NULL, bindings_given(bindings),
                           reason)) {
        return false;
    }
    bindings_choose(bindings, &shard->layout, script.names);
    shard->feed.rows = (RowFeed){.stops_often = true,
                                 .cells = bindings->gathered,
                                 .width = bindings->count,
                                 .slots = bindings->slots};
    shard->has_own_macros = !is_known || (script.is_copied && shard->layout.is_whole);
    group_table_init(&shard->table, frame_size(&shard->layout) + (shard->has_own_macros ? 2 : 0));
    scale_init(&shard->scale, vm);
    shard->most_bytes = shard->horizon = UINT64_MAX;
    return true;
}

void shard_finalize(Shard *shard) {
    GroupScript *script = &shard->script;
    Value kept[] = {script->parts[PART_BEGIN],
                    script->parts[PART_EACH],
                    script->parts[PART_END],
                    script->names.cells,
                    script->names.key,
                    script->names.key_columns,
                    shard->each,
                    shard->end,
                    shard->loop};
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        release(kept[i]);
    }
    held_finalize(&shard->held);
    group_table_finalize(&shard->table);
    frame_layout_finalize(&shard->layout);
    bindings_finalize(&shard->bindings);
    lane_finalize(&shard->lane);
    buffer_free(&shard->lane_groups);
}

bool shard_exceeds(Shard *shard, size_t bytes) {
    return scale_exceeds(&shard->scale, shard->vm, &shard->table, bytes);
}

// Runs the script on a row, and on the usual ones that follow it.
static bool take_rows(Shard *shard) {
    Lane *lane = &shard->lane;
    shard->culprit.group = NULL;
    if (lane->next >= shard->known && !(shard->is_sorted ? look_up_sorted : look_up_lane)(shard)) {
        return false;
    }
    uint32_t row = lane->rows[lane->next];
    Group *group = group_of_key(shard, lane->chunk->key_numbers[row]);
    shard->position = lane_position(lane, lane->next);
    if (lane->provenances && lane->provenances[row].is_frame) {
        lane->next++;
        return take_frame(shard, group, stored_cell(lane->chunk, 0, row));
    }
    shard->culprit = (Culprit){PART_EACH, row, group};
    bool ok = shard_enter(shard, group) &&
              (group->has_begun || (bind_row(&shard->bindings, lane->chunk, row) &&
                                    begin_group(shard, group) && note_output(shard)));
    if (ok) {
        shard->culprit.part = PART_EACH;
    }
    if (ok && !shard->layout.is_whole && feed_first_run(shard)) {
        return run_loop(shard);
    }
    lane->next++;
    return ok && bind_row(&shard->bindings, lane->chunk, row) && call_part(shard, shard->each);
}

bool shard_take_lane(Shard *shard, const Chunk *chunk, size_t lane, uint64_t base) {
    enum { OFTEN = 16 }; // rows for each record that is emitted
    shard->emits_often = shard->lane_emitted * OFTEN > shard->lane_rows;
    lane_open(&shard->lane, chunk, lane, base);
    shard->lane_rows = shard->lane.end - shard->lane.next;
    shard->unknown_runs = shard->lane.runs;
    shard->last = shard->lane.end;
    shard->known = shard->gathered = shard->lane_emitted = 0;
    shard->is_careful = !bindings_are_plain(&shard->bindings, chunk);
    return buffer_room(&shard->lane_groups, chunk_key_count(chunk) * sizeof(uint32_t));
}

void shard_drop_lane(Shard *shard) {
    shard->last = shard->lane.end = shard->lane.next;
    shard->lane.run = shard->lane.runs = shard->lane.runs_end = NULL;
}

bool shard_go_in_order(Shard *shard) {
    if (!shard->lane.run) {
        return true;
    }
    bool ok = lane_put_in_order(&shard->lane);
    shard->last = shard->lane.end;
    shard->gathered = 0;
    shard->known = shard->known == SIZE_MAX ? SIZE_MAX : 0;
    return ok;
}

// Where the frame is not whole, the script can do nothing that would show the order of two groups.
static bool may_run_by_key(const Shard *shard) {
    return shard->lane.run && !shard->layout.is_whole && !shard->is_sorted && !shard->emits_often &&
           !shard->vm->settings.observe;
}

static bool run_by_key(Shard *shard) {
    enum { FEW_LANES = 8 }; // so that each has a cell in most lines of the cache
    Vm *vm = shard->vm;
    Held *held = &shard->held;
    size_t emitted = shard->lane_emitted; // as they are counted when they are given
    for (size_t i = 0; shard->lane.chunk->lane_count <= FEW_LANES && i < shard->bindings.count;
         i++) {
        chunk_fetch_column(shard->lane.chunk, shard->bindings.columns[i]);
    }
    bool ok = open_output(shard, &held->output);
    while (ok && shard->lane.next < shard->last && !is_output_due(shard)) {
        ok = take_rows(shard) && note_output(shard);
    }
    bool has_failed = close_output(shard, ok, false) == OUTCOME_SCRIPT_FAILED;
    if (has_failed && (vm->failure.signal < SIGNAL_ERROR || !shard->culprit.group)) {
        return false;
    }
    if (has_failed) {
        held_add_failure(held, vm, shard->position, shard->culprit);
    }
    shard->position = shard->lane.base;
    shard->lane_emitted = emitted;
    return held_sort(held);
}

static bool give_held(Shard *shard) {
    shard->position = shard->held.next_position;
    shard->culprit.group = NULL;
    return held_give(&shard->held, shard->vm, &shard->culprit);
}

static bool is_lane_done(const Shard *shard) {
    return shard->lane.next == shard->last && shard->held.count == 0;
}

Outcome shard_run(Shard *shard, Output *output) {
    bool is_in_order = shard->is_sorted && !shard->is_numbered; // though it is key by key
    bool ok =
        is_in_order || ((!may_run_by_key(shard) || run_by_key(shard)) && shard_go_in_order(shard));
    ok = open_output(shard, output) && ok;
    while (ok && !is_lane_done(shard) && !is_output_due(shard)) {
        ok = (is_held_due(shard) ? give_held : take_rows)(shard) && note_output(shard);
    }
    bool is_done = is_lane_done(shard);
    return close_output(shard, ok && (!is_done || vm_copy_out_views(shard->vm)), is_done);
}

Outcome shard_end_group(Shard *shard, Group *group, Output *output) {
    bool ok = open_output(shard, output) && end_group(shard, group);
    return close_output(shard, ok, !is_output_due(shard));
}

Outcome shard_end_groups(Shard *shard, Output *output) {
    GroupTable *table = &shard->table;
    bool ok = open_output(shard, output);
    while (ok && shard->ended < table->count && !is_output_due(shard)) {
        Group *group = group_at(table, shard->ended);
        ok = (!shard->is_sorted || require_room(shard, group, 0)) && end_group(shard, group);
        shard->ended += !group->has_begun;
    }
    bool is_done = ok && shard->ended == table->count;
    if (is_done) {
        group_table_clear(table);
        shard->ended = 0;
    }
    return close_output(shard, ok, is_done);
}

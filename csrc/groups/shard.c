// A lane is run key by key, so that a group's frame is moved once for many rows, and what that
// emits is held. If much is, or a row fails, the rest of the lane is run in input order.
//
// Either way, the usual rows are handed to the compiled loop by `advance`, from inside it. Any
// other leaves that loop, for `take_rows`.
#include "groups/shard.h"

// Starting

static Value wire(const Shard *shard, Part part, Value macro) {
    const GroupScript *script = &shard->script;
    Heap *heap = shard->vm->heap;
    if (script->adds && part == PART_EACH && !is_absent(macro)) {
        return wire_adds(heap, macro, script->adds);
    }
    if (!script->is_classic || is_absent(macro)) {
        return share(macro);
    }
    const Value *names = script->names.cells.list->items;
    Value load = load_function(), eval = function_named("EVAL");
    return part == PART_END ? macro_of(heap, (Value[]){boolean_value(true), macro, eval}, 3)
                            : macro_of(heap,
                                       (Value[]){names[0], load, names[1], load,
                                                 boolean_value(false), macro, eval},
                                       7);
}

static bool wire_shared_macros(Shard *shard) {
    Heap *heap = shard->vm->heap;
    shard->each = wire(shard, PART_EACH, shard->script.parts[PART_EACH]);
    shard->end = wire(shard, PART_END, shard->script.parts[PART_END]);
    return !is_absent(shard->each) && !is_absent(shard->end) &&
           !is_absent(shard->loop = row_loop_new(heap, shard->each));
}

// Catches up with the rows that the loop has taken.
INLINE void note_progress(Shard *shard) {
    Lane *lane = &shard->lane;
    lane->next = shard->first_gathered + shard->feed.rows.next;
    shard->culprit.row = lane->rows[lane->next - 1];
    shard->position = lane_position(lane, lane->next - 1);
}

static Value current_cell(Feed *feed, int64_t index) {
    Shard *shard = (Shard *)feed;
    if (feed->rows.advance) {
        note_progress(shard);
    }
    if (index < 0 && shard->script.adds->is_by_position) {
        return long_value((int64_t)shard->position);
    }
    Value cell;
    return chunk_cell(shard->lane.chunk, shard->vm, (size_t)(index + 1), (size_t)shard->culprit.row,
                      &cell)
               ? cell
               : ABSENT;
}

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

// Output

static bool note_output(Shard *shard) {
    Buffer *positions = &shard->output->positions;
    for (; shard->noted < shard->feed.output->size; shard->noted += 2) {
        buffer_add(positions, &shard->position, sizeof shard->position);
        shard->lane_emitted++;
    }
    return !positions->failed;
}

static bool is_output_due(const Shard *shard) {
    return shard->noted > 0 &&
           (feed_is_full(&shard->feed) ||
            shard->vm->last_poll_time - shard->started > LONGEST_DELAY_NANOSECONDS);
}

static bool open_output(Shard *shard, Output *output) {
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

static Outcome close_output(Shard *shard, bool ok, bool is_done) {
    Vm *vm = shard->vm;
    vm->feed = NULL;
    scale_update(&shard->scale);
    vm_drop(vm, vm_depth(vm));
    return !(note_output(shard) && ok) ? OUTCOME_SCRIPT_FAILED
           : is_done                   ? OUTCOME_EXHAUSTED
                                       : OUTCOME_MORE;
}

// Looking up

INLINE bool is_large(const GroupTable *table) {
    enum { CACHED_BYTES = 256 << 10 };
    return table->count * table->stride > CACHED_BYTES;
}

// So that the misses of the cache overlap. GCC would drop a call of this, which it takes to have no
// effect.
INLINE void prefetch_groups(const GroupTable *table, const uint32_t *hashes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&table->slots[hashes[i] & table->mask]);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t slot = group_table_likely_slot(table, hashes[i]);
        const char *group = slot ? (const char *)group_in(table, slot) : table->groups;
        prefetch_to_write(group);
        prefetch_to_write(group + table->stride - 1);
    }
}

static bool reserve_groups(Shard *shard, size_t more) {
    GroupTable *table = &shard->table;
    size_t current = shard->current ? group_index(table, shard->current) : 0;
    const Group **held = &shard->held.culprit.group;
    size_t failed = *held ? group_index(table, *held) : 0;
    bool has_room = group_table_reserve(table, more);
    shard->current = shard->current ? group_at(table, current) : NULL;
    *held = *held ? group_at(table, failed) : NULL;
    return has_room;
}

static bool look_up_runs(Shard *shard, const KeyRun *runs, size_t count) {
    GroupTable *table = &shard->table;
    const Lane *lane = &shard->lane;
    if (!reserve_groups(shard, count)) {
        return false;
    }
    uint32_t hashes[GATHERED_ROWS], *groups = (uint32_t *)shard->lane_groups.bytes;
    for (size_t i = 0; i < count; i++) {
        if (runs + i + GATHERED_ROWS < lane->runs_end) { // which another core wrote
            __builtin_prefetch(chunk_key(lane->chunk, runs[i + GATHERED_ROWS].key));
        }
        hashes[i] = (uint32_t)key_hash_of(chunk_key(lane->chunk, runs[i].key));
    }
    if (is_large(table)) {
        prefetch_groups(table, hashes, count);
    }
    for (size_t i = 0; i < count; i++) {
        const GroupKey *key = chunk_key(lane->chunk, runs[i].key);
        uint32_t *slot = group_table_slot(table, key, hashes[i]);
        if (UNLIKELY(!*slot) && !group_table_add(table, slot, key, hashes[i],
                                                 lane->base + first_row_of(lane, &runs[i]))) {
            return false;
        }
        groups[runs[i].key] = (*slot & table->mask) - 1;
    }
    return true;
}

// Key by key, only as many as will still be in the cache when their rows are run.
static bool look_up_lane(Shard *shard) {
    const Lane *lane = &shard->lane;
    do {
        const KeyRun *runs = shard->unknown_runs;
        size_t count = MIN((size_t)(lane->runs_end - runs), GATHERED_ROWS);
        if (count > 0 && !look_up_runs(shard, runs, count)) {
            return false;
        }
        shard->unknown_runs += count;
        shard->known = shard->unknown_runs == lane->runs_end ? SIZE_MAX : runs[count - 1].end;
    } while (!lane->run && shard->known != SIZE_MAX);
    return true;
}

INLINE Group *group_of_key(const Shard *shard, size_t key) {
    return group_at(&shard->table, ((const uint32_t *)shard->lane_groups.bytes)[key]);
}

// The usual rows

static void gather_rows(Shard *shard) {
    const Lane *lane = &shard->lane;
    const uint32_t *rows = lane->rows + lane->next;
    size_t count = MIN(lane->end - lane->next, GATHERED_ROWS);
    bindings_gather(&shard->bindings, lane->chunk, rows, count);
    if (!lane->run && is_large(&shard->table) && shard->known == SIZE_MAX &&
        shard->last == lane->end) {
        for (size_t i = 0; i < count; i++) {
            const char *group =
                (const char *)group_of_key(shard, lane->chunk->key_numbers[rows[i]]);
            prefetch_to_write(group + offsetof(Group, frame) - 1);
            prefetch_to_write(group + shard->table.stride - 1);
        }
    }
    for (size_t i = 0; lane->provenances && i < count; i++) {
        __builtin_prefetch(&lane->provenances[rows[i]]);
    }
    shard->first_gathered = lane->next;
    shard->gathered = lane->next + count;
}

// False if the next row is not for the loop.
static bool bind_with_care(Shard *shard) {
    const Bindings *bindings = &shard->bindings;
    const Lane *lane = &shard->lane;
    const Value *cells =
        bindings->gathered + (lane->next - shard->first_gathered) * bindings->count;
    for (size_t i = 0; i < bindings->count; i++) {
        if (cell_is_unusual(cells[i])) {
            return false;
        }
    }
    if (!bind_extras(bindings, lane->chunk, lane->rows[lane->next])) {
        failure_clear(&shard->vm->failure); // take_rows will meet it again
        return false;
    }
    return true;
}

// Hands the loop the next rows, all of one group. False if the first is not for it.
INLINE bool feed_run(Shard *shard) {
    Lane *lane = &shard->lane;
    if (UNLIKELY(lane->next >= shard->gathered)) {
        gather_rows(shard);
    }
    bool takes_one = shard->is_careful || shard->held.count > 0;
    size_t limit = MIN(MIN(shard->last, shard->known), shard->gathered);
    KeyRun run = lane_next_run(lane, takes_one ? lane->next + 1 : limit);
    Group *group = group_of_key(shard, run.key);
    if (group != shard->current) {
        if (UNLIKELY(!group->has_begun || !frame_may_switch(&shard->layout, group->frame))) {
            return false;
        }
        Value *from = shard->current->frame;
        shard->current = group;
        if (UNLIKELY(!frame_switch(&shard->layout, from, group->frame))) {
            return false;
        }
    }
    if (LIKELY(!shard->is_careful)) {
        bind_run(&shard->bindings, chunk_key(lane->chunk, run.key));
    } else if (!bind_with_care(shard)) {
        return false;
    }
    shard->feed.rows.next = lane->next - shard->first_gathered;
    shard->feed.rows.end = run.end - shard->first_gathered;
    return true;
}

// Whether what is held comes before the next row.
INLINE bool is_held_due(const Shard *shard) {
    const Lane *lane = &shard->lane;
    return UNLIKELY(shard->held.count > 0) &&
           (lane->next == shard->last ||
            shard->held.next_position <= lane_position(lane, lane->next));
}

static bool refuse(MAYBE_UNUSED Feed *feed) { return false; }

static bool advance(Feed *feed) {
    Shard *shard = (Shard *)feed;
    note_progress(shard);
    bool goes_on =
        LIKELY(feed->output->size == shard->noted) || (note_output(shard) && !is_output_due(shard));
    if (LIKELY(goes_on && shard->lane.next < MIN(shard->last, shard->known) &&
               !is_held_due(shard) && feed_run(shard))) {
        return true;
    }
    feed->rows.advance = refuse;
    return false;
}

static bool run_loop(Shard *shard) {
    RowFeed *rows = &shard->feed.rows;
    rows->advance = advance;
    bool ok = vm_call(shard->vm, shard->loop);
    if (rows->advance != refuse && shard->first_gathered + rows->next > shard->lane.next) {
        note_progress(shard);
    }
    rows->advance = NULL;
    shard->culprit.group = shard->current;
    return ok;
}

// Any row

bool shard_park(Shard *shard) {
    Group *group = shard->current;
    shard->current = NULL;
    if (group && shard->has_own_macros) {
        group->frame[frame_size(&shard->layout)] = take(&shard->each);
        group->frame[frame_size(&shard->layout) + 1] = take(&shard->end);
    }
    return !group || frame_save(&shard->layout, group->frame);
}

static bool enter(Shard *shard, Group *group) {
    if (group == shard->current) {
        return frame_check(&shard->layout);
    }
    if (!shard_park(shard)) {
        return false;
    }
    if (!group->has_begun) {
        return frame_start(&shard->layout);
    }
    shard->current = group;
    if (shard->has_own_macros) {
        assign(&shard->each, take(&group->frame[frame_size(&shard->layout)]));
        assign(&shard->end, take(&group->frame[frame_size(&shard->layout) + 1]));
    }
    return frame_load(&shard->layout, group->frame);
}

// STOP ends a part normally.
static bool call_part(const Shard *shard, Value part) {
    Vm *vm = shard->vm;
    bool ok =
        is_macro(part) ? vm_call(vm, part) : vm_eval(vm, part.list->items[1], part.list->items[0]);
    bool is_rowless = shard->feed.row && shard->culprit.part != PART_EACH;
    return (ok || vm_catch_stop(vm)) && (!is_rowless || push(vm, END_OF_PART)) &&
           feed_emit_stack(vm);
}

static Value own_macro(const Shard *shard, Part part) {
    Vm *vm = shard->vm;
    Value given = shard->script.parts[part];
    OWNED Value macro = is_macro(given)
                            ? value_copy(vm->heap, given)
                            : vm_read_macro(vm, given.list->items[1], given.list->items[0]);
    return wire(shard, part, macro);
}

static bool take_own_macros(Shard *shard) {
    assign(&shard->each, own_macro(shard, PART_EACH));
    if (is_absent(shard->each)) {
        return false;
    }
    // A script that is called for both shares what its code holds.
    const List *wired = macro_statements(shard->each);
    assign(&shard->end, shard->script.is_classic
                            ? wire(shard, PART_END, wired->items[wired->size - 2])
                            : own_macro(shard, PART_END));
    return !is_absent(shard->end);
}

bool shard_enter(Shard *shard, Group *group) { return enter(shard, group); }

bool shard_adopt(Shard *shard, Group *group) {
    if (shard->has_own_macros && !take_own_macros(shard)) {
        return false;
    }
    group->has_begun = true;
    shard->current = group;
    return frame_check(&shard->layout);
}

// If it fails, the group's next record is its first.
static bool begin(Shard *shard, Group *group) {
    shard->culprit.part = PART_BEGIN;
    if (!call_part(shard, shard->script.parts[PART_BEGIN]) || !shard_adopt(shard, group)) {
        frame_drop(&shard->layout);
        return false;
    }
    return true;
}

bool shard_exceeds(Shard *shard, size_t bytes) {
    return scale_exceeds(&shard->scale, shard->vm, &shard->table, bytes);
}

static bool require_room(Shard *shard, const Group *group, size_t more) {
    Vm *vm = shard->vm;
    scale_update(&shard->scale);
    if (LIKELY(more <= shard->most_bytes && !shard_exceeds(shard, shard->most_bytes))) {
        return true;
    }
    shard->culprit.group = group;
    shard->culprit.row = NO_ROW;
    shard->horizon = MIN(shard->horizon, shard->position);
    shard->most_bytes = UINT64_MAX; // as the job ends here
    return fail(vm, "does not fit") || vm_classify(vm, "group_too_large", NULL_VALUE);
}

static bool end_group(Shard *shard, Group *group) {
    if (!group->has_begun) {
        return true;
    }
    shard->position = ENDS | group->first;
    shard->culprit = (Culprit){PART_END, NO_ROW, group};
    bool ok = enter(shard, group) &&
              (shard->position >= shard->horizon ||
               (bind_key(&shard->bindings, &group->key) && call_part(shard, shard->end)));
    frame_drop(&shard->layout);
    shard->current = NULL;
    group->has_begun = false;
    return ok && note_output(shard);
}

static bool continues_group(const Shard *shard, uint32_t row, const Group *group) {
    const Chunk *chunk = shard->lane.chunk;
    return shard->is_numbered ? stored_cell(chunk, 0, row).integer != 0
                              : keys_equal(row_key(chunk, row), &group->key);
}

// As look_up_lane, for some of the next sorted rows. The table has one group at most.
static bool look_up_sorted(Shard *shard) {
    GroupTable *table = &shard->table;
    Lane *lane = &shard->lane;
    if (!group_table_reserve(table, table->count == 0)) {
        return false;
    }
    Group *group = group_at(table, 0);
    if (table->count > 0 && !require_room(shard, group, 0)) {
        return false;
    }
    uint32_t first = lane->rows[lane->next];
    if (table->count == 0 || !continues_group(shard, first, group)) {
        if (table->count > 0 && !end_group(shard, group)) {
            return false;
        }
        group_table_clear(table);
        scale_reset(&shard->scale, shard->vm);
        if (!group_table_add(table, table->slots, row_key(lane->chunk, first), 0,
                             lane_position(lane, lane->next))) {
            return false;
        }
    }
    size_t most = MIN(shard->last, lane->next + GATHERED_ROWS);
    if (lane->run) {
        shard_set_group(shard, first, group);
        shard->known = lane_next_run(lane, most).end;
        return true;
    }
    shard->known = lane->next;
    do {
        shard_set_group(shard, lane->rows[shard->known++], group);
    } while (shard->known < most && continues_group(shard, lane->rows[shard->known], group));
    return true;
}

// The cell is NULL for a group that had not begun.
static bool take_frame(Shard *shard, Group *group, Value cell) {
    if (is_null(cell)) {
        return true;
    }
    group->has_begun =
        frame_unpack(&shard->layout, text_of(cell), group->frame, shard->table.width);
    return group->has_begun && require_room(shard, group, size_of(cell));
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
    bool ok =
        enter(shard, group) && (group->has_begun || (bind_row(&shard->bindings, lane->chunk, row) &&
                                                     begin(shard, group) && note_output(shard)));
    if (ok) {
        shard->culprit.part = PART_EACH;
    }
    if (ok && !shard->layout.is_whole && feed_run(shard)) {
        return run_loop(shard);
    }
    lane->next++;
    return ok && bind_row(&shard->bindings, lane->chunk, row) && call_part(shard, shard->each);
}

// A lane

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

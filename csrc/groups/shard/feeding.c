#include "groups/shard/feeding.h"

#include "groups/shard/look_up.h"
#include "groups/shard/output.h"

// Catches up with the rows that the loop has taken.
INLINE void note_progress(Shard *shard) {
    Lane *lane = &shard->lane;
    lane->next = shard->first_gathered + shard->feed.rows.next;
    shard->culprit.row = lane->rows[lane->next - 1];
    shard->position = lane_position(lane, lane->next - 1);
}

Value current_cell(Feed *feed, int64_t index) {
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

bool feed_first_run(Shard *shard) { return feed_run(shard); }

bool run_loop(Shard *shard) {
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

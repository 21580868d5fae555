#include "groups/resident.h"

#include "groups/row_order.h"
#include "value/huge_pages.h"

bool resident_init(Resident *resident, Shard *shard, const List *order, bool is_by_group) {
    size_t *columns = allocate(order->size, sizeof *columns), width = shard->bindings.width;
    *resident = (Resident){shard, order, is_by_group, .order_columns = columns};
    heap_init(&resident->heap, true);
    for (size_t i = 0; columns && i < order->size; i++) {
        columns[i] = is_long(order->items[i]) ? (size_t)order->items[i].integer : width++;
    }
    return chunk_init(&resident->chunk, 1, false) && columns &&
           chunk_reserve(&resident->chunk, width, 0) && resident->chunk.columns;
}

void resident_finalize(Resident *resident) {
    if (!resident->shard) {
        return;
    }
    heap_finalize(&resident->heap);
    chunk_finalize(&resident->chunk);
    free(resident->order_columns);
    free(resident->provenances);
    *resident = (Resident){0};
}

bool resident_is_full(const Resident *resident, size_t memory) {
    enum { SORTING_BYTES = 48 }; // for each row, if they are all of one group
    const Chunk *chunk = &resident->chunk;
    size_t longest_buffer = MAX(chunk->bytes.size, chunk_key_count(chunk) * sizeof(KeyRun));
    return chunk_size(chunk) + chunk->count * (sizeof(Provenance) + SORTING_BYTES) > memory ||
           longest_buffer > MAX_STRING_SIZE / 2 || chunk->count > MAX_LIST_SIZE;
}

// Adding

// Until realloc can remap the columns it copies them, so they grow in large steps. Room that is not
// used costs nothing.
static bool grow(Resident *resident, size_t count) {
    enum { MOST_COPIED = 1 << 22 }; // rows
    Chunk *chunk = &resident->chunk;
    size_t ahead = MIN(4 * (chunk->count + count), (size_t)MOST_COPIED);
    Provenance *provenances =
        chunk_reserve(chunk, chunk->width, MAX(count, ahead))
            ? reallocate(resident->provenances, chunk->capacity, sizeof *provenances)
            : NULL;
    resident->provenances = provenances ? provenances : resident->provenances;
    return provenances;
}

static void prefer_huge_columns(const Resident *resident) {
    const Chunk *chunk = &resident->chunk;
    for (size_t i = 0; i < chunk->width; i++) {
        prefer_huge_pages(chunk->columns[i].payloads, chunk->capacity * sizeof(int64_t));
        prefer_huge_pages(chunk->columns[i].tags, chunk->capacity * sizeof(uint64_t));
    }
    prefer_huge_pages(chunk->key_numbers, chunk->capacity * sizeof(uint32_t));
    prefer_huge_pages(chunk->rows, chunk->capacity * sizeof(uint32_t));
    prefer_huge_pages(chunk->bytes.bytes, chunk->bytes.capacity);
    prefer_huge_pages(resident->provenances, chunk->capacity * sizeof(Provenance));
}

static bool make_room(Resident *resident, size_t count) {
    bool ok = resident->chunk.count + count <= resident->chunk.capacity || grow(resident, count);
    if (ok && resident->chunk.count > HUGE_PAGE_SIZE / sizeof(int64_t) / 4) { // it may fill them
        prefer_huge_columns(resident);
    }
    return ok;
}

// Up to KEYS_AT_A_TIME.
static bool number_runs(Resident *resident, const KeyRun *runs, size_t count, uint32_t *numbers) {
    Numbering *numbering = &resident->chunk.numbering;
    const Lane *lane = &resident->shard->lane;
    size_t known = numbering->keys.count;
    GroupKey keys[KEYS_AT_A_TIME];
    bool are_plain = true;
    for (size_t i = 0; i < count; i++) {
        keys[i] = *chunk_key(lane->chunk, runs[i].key);
        are_plain &= !key_is_long(&keys[i]) && !key_is_packed(&keys[i]);
    }
    bool ok = !are_plain || number_keys(numbering, keys, count, numbers);
    for (size_t i = 0; ok && i < count; i++) {
        ok = are_plain || number_key(numbering, &keys[i], &numbers[i]);
        if (ok && numbers[i] == known) {
            group_at(&numbering->keys, known++)->first =
                (lane->base + first_row_of(lane, &runs[i])) & INT64_MAX;
        }
    }
    return ok;
}

// Gives each row its group and its provenance.
static bool place_rows(Resident *resident, uint32_t origin) {
    const Lane *lane = &resident->shard->lane;
    Chunk *chunk = &resident->chunk;
    Provenance *provenances = resident->provenances;
    size_t place = lane->next, row = chunk->count;
    for (const KeyRun *runs = lane->runs; runs < lane->runs_end;) {
        size_t count = MIN((size_t)(lane->runs_end - runs), KEYS_AT_A_TIME);
        uint32_t numbers[KEYS_AT_A_TIME];
        if (!number_runs(resident, runs, count, numbers)) {
            return false;
        }
        for (size_t i = 0; i < count; i++, runs++) {
            uint64_t end = ENDS | group_at(&chunk->numbering.keys, numbers[i])->first;
            for (; place < runs->end; place++, row++) {
                uint64_t position = resident->is_by_group ? end : lane->base + lane->rows[place];
                provenances[row] = (Provenance){.position = position, .origin = origin};
                chunk->key_numbers[row] = numbers[i];
            }
        }
    }
    return true;
}

// What has no order is refused now, and so before any output, as it is past the budget.
static bool check_order(Vm *vm, Value value) {
    LOCAL_BUFFER(key);
    return !cell_is_unusual(value) || type_of(value) == TYPE_BIGDECIMAL ||
           add_order_key(vm, &key, value);
}

// Checks the values that a row is sorted by, and copies those that have a name to their columns.
static bool take_order(Resident *resident, uint32_t row) {
    Vm *vm = resident->shard->vm;
    bool ok = true;
    for (size_t i = 0; ok && i < resident->order->size; i++) {
        Value column = resident->order->items[i];
        OWNED Value value = ABSENT;
        ok =
            order_value(vm, resident->shard->lane.chunk, row, column, &value) &&
            check_order(vm, value) &&
            (is_long(column) || chunk_put(&resident->chunk, vm, resident->order_columns[i], value));
    }
    return ok;
}

static bool is_order_plain(const List *order, const Chunk *chunk) {
    bool is_plain = true;
    for (const Value *column = order->items; column < order->items + order->size; column++) {
        is_plain &= is_long(*column) && !chunk->columns[column->integer].has_unusual;
    }
    return is_plain;
}

bool resident_add(Resident *resident, uint32_t origin) {
    Lane *lane = &resident->shard->lane;
    Chunk *chunk = &resident->chunk;
    size_t count = lane->end - lane->next;
    if (count == 0) {
        return true;
    }
    bool ok = make_room(resident, count) && place_rows(resident, origin);
    for (size_t column = 0; ok && column < resident->shard->bindings.width; column++) {
        ok = chunk_put_rows(chunk, column, lane->chunk, lane->rows + lane->next, count);
    }
    if (ok && is_order_plain(resident->order, lane->chunk)) {
        chunk->count += count;
        lane->next = lane->end;
    }
    for (; ok && lane->next < lane->end; lane->next++, chunk->count++) {
        ok = take_order(resident, lane->rows[lane->next]);
    }
    return ok;
}

// Running

static bool open_lane(Resident *resident) {
    Shard *shard = resident->shard;
    if (!chunk_seal(&resident->chunk) || !shard_take_lane(shard, &resident->chunk, 0, 0)) {
        return false;
    }
    shard->lane.provenances = resident->provenances;
    resident->unsorted = shard->lane.runs;
    return true;
}

// The rows of small groups lie far apart, so their cells are asked for well before they are sorted.
static void prefetch_rows(const Resident *resident, size_t from, size_t to) {
    const Chunk *chunk = &resident->chunk;
    const ChunkColumn *cells = &chunk->columns[resident->order_columns[0]];
    for (size_t place = from; place < MIN(to, chunk->count); place++) {
        __builtin_prefetch(&cells->payloads[chunk->rows[place]]);
        if (cells->tag == CELLS_DIFFER) {
            __builtin_prefetch(&cells->tags[chunk->rows[place]]);
        }
    }
    __asm__ volatile(""); // or GCC would take this function to have no effect
}

// A few at a time, so that they are run while they are in the cache.
bool resident_feed(Resident *resident) {
    enum { STEP = 4096, AHEAD = 32 };
    Shard *shard = resident->shard;
    Lane *lane = &shard->lane;
    Chunk *chunk = &resident->chunk;
    if (chunk->count == 0) {
        return true;
    }
    if (!resident->unsorted && !open_lane(resident)) {
        return false;
    }
    shard->last = lane->end = MIN(lane->next + STEP, chunk->count);
    for (const KeyRun *run; (run = resident->unsorted) < lane->runs_end; resident->unsorted++) {
        size_t start = run == lane->runs ? 0 : run[-1].end;
        if (start >= lane->end) {
            break;
        }
        prefetch_rows(resident, MAX(start + AHEAD, run->end), run->end + (size_t)AHEAD);
        if (!sort_rows(shard->vm, &resident->heap, chunk, resident->order_columns,
                       resident->order->size, chunk->rows + start, run->end - start)) {
            return false;
        }
        __builtin_prefetch(&chunk->key_numbers[chunk->rows[start]]);
    }
    return vm_poll(shard->vm);
}

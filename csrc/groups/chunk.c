#include "groups/chunk.h"

#include "shuffle/pack.h"

bool chunk_init(Chunk *chunk, size_t lane_count, bool is_portable) {
    *chunk = (Chunk){.lane_count = lane_count,
                     .is_portable = is_portable,
                     .lane_ends = calloc(lane_count, sizeof *chunk->lane_ends)};
    return numbering_init(&chunk->numbering) && chunk->lane_ends;
}

static void free_columns(Chunk *chunk) {
    for (size_t i = 0; i < chunk->width; i++) {
        free(chunk->columns[i].room);
        free(chunk->columns[i].tags);
    }
    free(chunk->columns);
}

void chunk_finalize(Chunk *chunk) {
    free_columns(chunk);
    buffer_free(&chunk->bytes);
    numbering_finalize(&chunk->numbering);
    free(chunk->key_numbers);
    free(chunk->rows);
    buffer_free(&chunk->runs);
    free(chunk->lane_ends);
    buffer_free(&chunk->scratch);
}

void chunk_clear(Chunk *chunk) {
    chunk->count = chunk->bytes.size = 0;
    for (size_t i = 0; i < chunk->width; i++) {
        chunk->columns[i].has_unusual = false;
        chunk->columns[i].payloads = chunk->columns[i].room;
    }
    numbering_clear(&chunk->numbering);
    memset(chunk->lane_ends, 0, chunk->lane_count * sizeof *chunk->lane_ends);
}

size_t chunk_size(const Chunk *chunk) {
    size_t words = 1; // for the key's number and the row's
    for (size_t i = 0; chunk->count > 0 && i < chunk->width; i++) {
        uint64_t tag = chunk->columns[i].tag;
        words += tag == CELLS_DIFFER ? 2 : tag != CELL_IS_KEY && tag != CELLS_COUNT_UP;
    }
    return chunk->count * words * sizeof(uint64_t) + chunk->bytes.size +
           chunk_key_count(chunk) * (sizeof(Group) + sizeof(KeyRun)) +
           chunk->numbering.keys.long_key_bytes;
}

// Reading in order is the quickest way to bring memory from another core.
static void fetch_memory(const void *memory, size_t size) {
    enum { LINE_SIZE = 64 };
    for (size_t at = 0; at < size; at += LINE_SIZE) {
        (void)((const volatile char *)memory)[at];
    }
}

// Filling

// `place` is that of a pointer, which stays as it was if this fails.
static bool resize(void *place, size_t count, size_t item_size) {
    void *items = reallocate(*(void **)place, count, item_size);
    *(void **)place = items ? items : *(void **)place;
    return items;
}

bool chunk_reserve(Chunk *chunk, size_t width, size_t more) {
    if (width != chunk->width) {
        assert(chunk->count == 0);
        free_columns(chunk);
        chunk->columns = calloc(width, sizeof *chunk->columns);
        chunk->width = chunk->columns ? width : 0;
        chunk->capacity = 0;
    }
    if (LIKELY(chunk->count + more <= chunk->capacity)) {
        return true;
    }
    size_t capacity = 2 * (chunk->count + more);
    bool ok = chunk->columns && resize(&chunk->key_numbers, capacity, sizeof(uint32_t)) &&
              resize(&chunk->rows, capacity, sizeof(uint32_t));
    for (ChunkColumn *column = chunk->columns; ok && column < chunk->columns + width; column++) {
        bool is_lent = column->payloads != column->room;
        ok = resize(&column->room, capacity, sizeof(int64_t)) &&
             (!column->tags || resize(&column->tags, capacity, sizeof(uint64_t)));
        column->payloads = is_lent ? column->payloads : column->room;
    }
    chunk->capacity = ok ? capacity : chunk->capacity;
    return ok;
}

// Before it writes to a column that has so many rows.
INLINE void own_payloads(ChunkColumn *column, size_t count) {
    if (UNLIKELY(column->payloads != column->room)) {
        column->payloads = memcpy(column->room, column->payloads, count * sizeof *column->room);
    }
}

// Gives each of the cells before `row` a tag and a payload of its own.
static bool let_differ(const Chunk *chunk, ChunkColumn *column, size_t row) {
    if (!column->tags && !(column->tags = allocate(chunk->capacity, sizeof *column->tags))) {
        return false;
    }
    bool counts_up = column->tag == CELLS_COUNT_UP;
    for (size_t i = 0; i < row; i++) {
        column->tags[i] = counts_up ? TYPE_LONG : column->tag;
        if (counts_up) {
            column->payloads[i] = column->payloads[0] + (int64_t)i;
        }
    }
    column->tag = CELLS_DIFFER;
    return true;
}

INLINE bool set_cell(const Chunk *chunk, ChunkColumn *column, size_t row, Value cell) {
    own_payloads(column, row);
    column->tag = row == 0 ? cell.tag : column->tag;
    if (column->tag != cell.tag) {
        if (UNLIKELY(column->tag != CELLS_DIFFER) && !let_differ(chunk, column, row)) {
            return false;
        }
        column->tags[row] = cell.tag;
    }
    column->payloads[row] = cell.integer;
    return true;
}

// Both have READ_SLACK, so most strings take one copy of a constant size.
INLINE bool add_bytes(Buffer *bytes, Text text) {
    enum { SHORT = 32 };
    char *room = buffer_room(bytes, text.size);
    if (LIKELY(room)) {
        text.size <= SHORT ? memcpy(room, text.bytes, SHORT) : memcpy(room, text.bytes, text.size);
        bytes->size += text.size;
    }
    return room;
}

INLINE bool set_stored(Chunk *chunk, ChunkColumn *column, size_t row, Value cell) {
    if (UNLIKELY(cell_is_unusual(cell))) {
        column->has_unusual = true;
    }
    if (type_of(cell) < TYPE_STRING) {
        return set_cell(chunk, column, row, cell);
    }
    Value view = {.tag = (cell.tag | TAG_VIEW) & ~(uint64_t)TAG_COUNTED,
                  .integer = (int64_t)chunk->bytes.size};
    return add_bytes(&chunk->bytes, text_of(cell)) && set_cell(chunk, column, row, view);
}

static bool set_packed(Chunk *chunk, Vm *vm, ChunkColumn *column, size_t row, Value value) {
    size_t start = chunk->bytes.size;
    OWNED_PACKER Packer packer = {.vm = vm, .out = &chunk->bytes};
    if (!pack(&packer, value)) {
        return blame_for_refusal(vm, "a record that is to be grouped");
    }
    column->has_unusual = true;
    Value view = {.tag = TYPE_BYTES | TAG_VIEW | (chunk->bytes.size - start) << 32,
                  .integer = (int64_t)start};
    return !chunk->bytes.failed && set_cell(chunk, column, row, view);
}

INLINE bool set_value(Chunk *chunk, Vm *vm, ChunkColumn *column, size_t row, Value value) {
    return LIKELY(type_of(value) <= TYPE_STRING) ? set_stored(chunk, column, row, value)
                                                 : set_packed(chunk, vm, column, row, value);
}

bool chunk_put_stored(Chunk *chunk, size_t column, Value stored) {
    return set_stored(chunk, &chunk->columns[column], chunk->count, stored);
}

bool chunk_put(Chunk *chunk, Vm *vm, size_t column, Value value) {
    return set_value(chunk, vm, &chunk->columns[column], chunk->count, value);
}

// False unless the cells are scalars like all before them.
static bool copy_alike(const Chunk *chunk, ChunkColumn *column, const SourceColumn *cells,
                       size_t count) {
    uint64_t tag = source_cell(cells, 0).tag;
    if (tag >= TYPE_STRING || cells->indices || (chunk->count > 0 && column->tag != tag)) {
        return false;
    }
    column->tag = tag;
    if (cells->payloads && (uintptr_t)cells->payloads % sizeof(int64_t) == 0) {
        column->payloads = chunk->count == 0 ? (int64_t *)cells->payloads : column->payloads;
        if (cells->payloads == (const char *)(column->payloads + chunk->count)) {
            return true;
        }
    }
    own_payloads(column, chunk->count);
    int64_t *payloads = column->payloads + chunk->count;
    if (cells->payloads) {
        memcpy(payloads, cells->payloads, count * sizeof *payloads);
        return true;
    }
    const Value *cell = cells->values;
    uint64_t differences = 0;
    for (size_t i = 0, stride = cells->stride; i < count; i++, cell += stride) {
        differences |= cell->tag ^ tag;
        payloads[i] = cell->integer;
    }
    return !differences;
}

bool chunk_put_column(Chunk *chunk, Vm *vm, size_t column, const SourceColumn *cells,
                      size_t count) {
    ChunkColumn *place = &chunk->columns[column];
    const SourceColumn source = *cells;
    for (size_t i = copy_alike(chunk, place, cells, count) ? count : 0; i < count; i++) {
        if (UNLIKELY(!set_value(chunk, vm, place, chunk->count + i, source_cell(&source, i)))) {
            return false;
        }
    }
    return true;
}

bool chunk_put_keys(Chunk *chunk, size_t column, size_t count) {
    ChunkColumn *place = &chunk->columns[column];
    place->tag = chunk->count == 0 ? CELL_IS_KEY : place->tag;
    bool ok = true;
    for (size_t i = 0; ok && place->tag != CELL_IS_KEY && i < count; i++) {
        ok = set_cell(chunk, place, chunk->count + i, KEY_CELL);
    }
    return ok;
}

bool chunk_put_numbers(Chunk *chunk, size_t column, int64_t first, size_t count) {
    ChunkColumn *place = &chunk->columns[column];
    if (chunk->count == 0) {
        place->tag = CELLS_COUNT_UP;
        place->payloads[0] = first;
    }
    bool ok = true;
    if (place->tag != CELLS_COUNT_UP || place->payloads[0] + (int64_t)chunk->count != first) {
        for (size_t i = 0; ok && i < count; i++) {
            ok = set_cell(chunk, place, chunk->count + i, long_value(first + (int64_t)i));
        }
    }
    return ok;
}

// Strings that repeat share their bytes, and so stay in the cache however they are read.
static bool put_each_row(Chunk *chunk, size_t column, const Chunk *from, const uint32_t *rows,
                         size_t count) {
    ChunkColumn *place = &chunk->columns[column];
    Value before = KEY_CELL;
    bool ok = true;
    for (size_t i = 0, row = chunk->count; ok && i < count; i++, row++) {
        Value cell = stored_cell(from, column, rows[i]);
        bool repeats =
            cell.tag == before.tag && is_string(cell) && text_equal(text_of(cell), text_of(before));
        before = cell;
        cell.integer = repeats ? place->payloads[row - 1] : cell.integer;
        ok = repeats || cell.tag == CELL_IS_KEY ? set_cell(chunk, place, row, cell)
                                                : set_stored(chunk, place, row, cell);
    }
    return ok;
}

bool chunk_put_rows(Chunk *chunk, size_t column, const Chunk *from, const uint32_t *rows,
                    size_t count) {
    ChunkColumn *place = &chunk->columns[column];
    const ChunkColumn cells = from->columns[column];
    uint64_t tag = cells.tag == CELLS_COUNT_UP ? TYPE_LONG : cells.tag;
    if (count >= from->count / 8) { // so that most lines of the cache have one
        chunk_fetch_column(from, column);
        fetch_memory(from->bytes.bytes,
                     tag < TYPE_STRING || tag == CELL_IS_KEY ? 0 : from->bytes.size);
    }
    if ((tag >= TYPE_STRING && tag != CELL_IS_KEY) || (chunk->count > 0 && place->tag != tag)) {
        return put_each_row(chunk, column, from, rows, count);
    }
    place->tag = tag;
    place->has_unusual |= cells.has_unusual;
    int64_t *payloads = place->payloads + chunk->count;
    for (size_t i = 0; tag != CELL_IS_KEY && i < count; i++) {
        payloads[i] =
            cells.tag == CELLS_COUNT_UP ? cells.payloads[0] + rows[i] : cells.payloads[rows[i]];
    }
    return true;
}

// Sealing, which is two counting sorts: of the keys by lane, and of the rows by key

static uint32_t lane_of_key(const Chunk *chunk, const GroupKey *key) {
    if (!chunk->is_portable) {
        return (uint32_t)((key_hash_of(key) >> 32) * chunk->lane_count >> 32);
    }
    Text text = key_is_long(key) ? key_text(key) : (Text){(const char *)key->words, sizeof *key};
    return (uint32_t)(siphash(0, 0, text.bytes, text.size) % chunk->lane_count);
}

// A key has no rows if its record has failed, and then no run. Returns the number of runs.
static size_t list_keys_by_lane(Chunk *chunk, const uint32_t *sizes, uint32_t *lanes,
                                KeyRun *runs) {
    uint32_t *places = chunk->lane_ends, count = 0;
    memset(places, 0, chunk->lane_count * sizeof *places);
    for (size_t key = 0; key < chunk_key_count(chunk); key++) {
        lanes[key] = lane_of_key(chunk, chunk_key(chunk, key));
        places[lanes[key]] += sizes[key] > 0;
    }
    for (size_t lane = 0; lane < chunk->lane_count; lane++) {
        count += places[lane];
        places[lane] = count - places[lane];
    }
    for (uint32_t key = 0; key < chunk_key_count(chunk); key++) {
        if (LIKELY(sizes[key] > 0)) {
            runs[places[lanes[key]]++].key = key;
        }
    }
    return count;
}

bool chunk_seal(Chunk *chunk) {
    size_t key_count = chunk_key_count(chunk), count = chunk->count;
    KeyRun *runs = (KeyRun *)buffer_room(&chunk->runs, key_count * sizeof *runs);
    uint32_t *sizes = (uint32_t *)buffer_room(&chunk->scratch, 2 * key_count * sizeof *sizes);
    if (!runs || !sizes) {
        return false;
    }
    const uint32_t *key_numbers = chunk->key_numbers;
    memset(sizes, 0, key_count * sizeof *sizes);
    for (size_t row = 0; row < count; row++) {
        sizes[key_numbers[row]]++;
    }
    KeyRun *last = runs + list_keys_by_lane(chunk, sizes, sizes + key_count, runs);
    uint32_t *places = sizes, *rows = chunk->rows, end = 0;
    for (KeyRun *run = runs; run < last; run++) {
        run->end = end + sizes[run->key];
        places[run->key] = end;
        end = run->end;
    }
    if (count > 0) { // this brings them to this core sooner than what follows
        memset(rows, 0, count * sizeof *rows);
    }
    for (uint32_t row = 0; row < count; row++) {
        rows[places[key_numbers[row]]++] = row;
    }
    return true;
}

// Reading

bool chunk_cell(const Chunk *chunk, Vm *vm, size_t column, size_t row, Value *value) {
    *value = plain_cell(chunk, column, row);
    return !is_bytes(*value) || !is_absent(*value = unpack_all(vm, text_of(*value)));
}

void chunk_fetch_column(const Chunk *chunk, size_t column) {
    const ChunkColumn *cells = &chunk->columns[column];
    if (cells->tag != CELL_IS_KEY && cells->tag != CELLS_COUNT_UP) {
        fetch_memory(cells->payloads, chunk->count * sizeof *cells->payloads);
    }
    if (cells->tag == CELLS_DIFFER) {
        fetch_memory(cells->tags, chunk->count * sizeof *cells->tags);
    }
}

INLINE void put_value(Value *place, Value value) {
    place->tag = value.tag;
    place->integer = value.integer;
}

void chunk_gather(const Chunk *chunk, size_t column, const uint32_t *rows, size_t count,
                  Value *values, size_t stride) {
    const ChunkColumn cells = chunk->columns[column];
    if (cells.tag < TYPE_STRING) {
        for (size_t i = 0; i < count; i++, values += stride) {
            put_value(values, (Value){.tag = cells.tag, .integer = cells.payloads[rows[i]]});
        }
        return;
    }
    for (size_t i = 0; i < count; i++, values += stride) {
        put_value(values, plain_cell(chunk, column, rows[i]));
    }
}

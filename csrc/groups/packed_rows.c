#include "groups/packed_rows.h"

static bool begin_row(Buffer *out, const GroupKey *key, size_t width, Provenance provenance) {
    size_t fixed = sizeof(PackedRow) + width * sizeof(Value);
    PackedRow *row = (PackedRow *)buffer_room(out, fixed);
    if (!row) {
        return false;
    }
    *row = (PackedRow){.width = (uint32_t)width, .provenance = provenance, .key = *key};
    out->size += fixed;
    if (key_is_long(key)) {
        row->key.words[0] = fixed;
        buffer_add(out, key->bytes, key_text(key).size);
    }
    return true;
}

static void add_cell(Buffer *out, size_t start, size_t column, Value cell) {
    if (cell.tag & TAG_VIEW) {
        Text text = text_of(cell);
        cell.integer = (int64_t)(out->size - start);
        buffer_add(out, text.bytes, text.size);
    }
    ((PackedRow *)(out->bytes + start))->cells[column] = cell;
}

static bool end_row(Buffer *out, size_t start) {
    buffer_add(out, &(uint64_t){0}, -out->size % sizeof(uint64_t));
    ((PackedRow *)(out->bytes + start))->size = (uint32_t)(out->size - start);
    return !out->failed;
}

bool pack_row(Buffer *out, const Chunk *chunk, size_t row, Provenance provenance) {
    size_t start = out->size;
    if (!begin_row(out, row_key(chunk, row), chunk->width, provenance)) {
        return false;
    }
    for (size_t column = 0; column < chunk->width; column++) {
        add_cell(out, start, column, stored_cell(chunk, column, row));
    }
    return end_row(out, start);
}

bool pack_lone_cell(Buffer *out, const GroupKey *key, Value stored, Provenance provenance) {
    size_t start = out->size;
    if (!begin_row(out, key, 1, provenance)) {
        return false;
    }
    add_cell(out, start, 0, stored);
    return end_row(out, start);
}

bool chunk_add_packed(Chunk *chunk, const PackedRow *row, size_t width) {
    GroupKey key = row->key;
    if (key_is_long(&key)) { // whose hash differs from process to process
        Text text = {(const char *)row + key.words[0], key_text(&key).size};
        key_from_text(&key, text, key_form(&key) & KEY_IS_PACKED);
    }
    bool ok = chunk_reserve(chunk, width, 1) &&
              number_key(&chunk->numbering, &key, &chunk->key_numbers[chunk->count]);
    for (size_t column = 0; ok && column < width; column++) {
        Value cell = column < row->width ? row->cells[column] : NULL_VALUE;
        if (cell.tag & TAG_VIEW) {
            cell.bytes = (const char *)row + cell.integer;
        }
        ok = chunk_put_stored(chunk, column, cell);
    }
    chunk->count += ok;
    return ok;
}

bool pack_lane(Buffer *out, const Chunk *chunk, size_t number) {
    Lane lane = {0};
    lane_open(&lane, chunk, number, 0);
    bool ok = lane_put_in_order(&lane);
    for (; ok && lane.next < lane.end; lane.next++) {
        ok = pack_row(out, chunk, lane.rows[lane.next], (Provenance){0});
    }
    lane_finalize(&lane);
    return ok;
}

bool chunk_adopt(Chunk *chunk, Text rows) {
    OWNED_BUFFER Buffer aligned = {0}; // and with slack
    buffer_add(&aligned, rows.bytes, rows.size);
    bool ok = !aligned.failed;
    for (size_t at = 0; ok && at < aligned.size;) {
        const PackedRow *row = (const PackedRow *)(aligned.bytes + at);
        ok = chunk_add_packed(chunk, row, row->width);
        at += row->size;
    }
    return ok && chunk_seal(chunk);
}

// A zone is read from a TZif file (RFC 8536): a table of past transitions, which is searched, and a
// yearly rule in POSIX's TZ syntax for the times after them.
#include "time/zone.h"

#include "time/cursor.h"

const Zone UTC_ZONE = {0};

static Value zone_new(Heap *heap, size_t capacity, Zone **zone) {
    char *bytes;
    Value value =
        string_reserve(heap, TYPE_BYTES, sizeof(Zone) + capacity * sizeof(Transition), &bytes);
    *zone = (Zone *)bytes;
    if (*zone) {
        **zone = (Zone){0};
    }
    return value;
}

Value zone_of_offset(Heap *heap, int64_t offset) {
    Zone *zone;
    Value value = zone_new(heap, 0, &zone);
    if (zone) {
        zone->standard_offset = zone->summer_offset = offset;
    }
    return value;
}

// The rule that ends a file, such as CET-1CEST,M3.5.0,M10.5.0/3

static bool skip_abbreviation(Cursor *rule) {
    const char *start = rule->at;
    bool quoted = skip_byte(rule, '<');
    while (!at_end(rule) && (quoted ? !skip_byte(rule, '>') : *rule->at >= 'A')) {
        rule->at++;
    }
    return rule->at > start;
}

static bool read_clock_time(Cursor *rule, int64_t *seconds) {
    int64_t sign = read_sign(rule) < 0 ? -1 : 1, unit = SECONDS_PER_HOUR, part;
    *seconds = 0;
    do {
        if (!read_digits(rule, 1, 3, &part)) {
            return false;
        }
        *seconds += sign * part * unit;
        unit /= 60;
    } while (skip_byte(rule, ':'));
    return true;
}

// Rules write an offset as the time to add to reach UTC.
static bool read_rule_offset(Cursor *rule, int64_t *offset) {
    bool valid = read_clock_time(rule, offset);
    *offset = -*offset;
    return valid;
}

static bool read_change(Cursor *rule, YearlyChange *change) {
    change->time = 2 * (int64_t)SECONDS_PER_HOUR;
    return skip_byte(rule, ',') && skip_byte(rule, 'M') &&
           read_digits(rule, 1, 2, &change->month) && skip_byte(rule, '.') &&
           read_digits(rule, 1, 1, &change->nth) && skip_byte(rule, '.') &&
           read_digits(rule, 1, 1, &change->weekday) &&
           (!skip_byte(rule, '/') || read_clock_time(rule, &change->time));
}

static bool read_rule(Cursor *rule, Zone *zone) {
    if (!skip_abbreviation(rule) || !read_rule_offset(rule, &zone->standard_offset)) {
        return false;
    }
    zone->summer_offset = zone->standard_offset;
    if (!skip_abbreviation(rule)) {
        return true;
    }
    zone->summer_offset += SECONDS_PER_HOUR;
    return !at_end(rule) && (*rule->at == ',' || read_rule_offset(rule, &zone->summer_offset)) &&
           read_change(rule, &zone->to_summer) && read_change(rule, &zone->to_standard);
}

static int64_t change_in_year(const YearlyChange *change, int64_t year) {
    int64_t first = days_of_date((Date){year, change->month, 1});
    int64_t day =
        floor_remainder(change->weekday - weekday_of_days(first), 7) + 7 * (change->nth - 1);
    day -= day >= days_in_month(year, change->month) ? 7 : 0;
    return (first + day) * SECONDS_PER_DAY + change->time;
}

static int64_t offset_by_rule(const Zone *zone, int64_t seconds) {
    if (zone->summer_offset == zone->standard_offset) {
        return zone->standard_offset;
    }
    int64_t year = date_of_days(floor_divide(seconds, SECONDS_PER_DAY)).year;
    int64_t start = change_in_year(&zone->to_summer, year) - zone->standard_offset;
    int64_t end = change_in_year(&zone->to_standard, year) - zone->summer_offset;
    bool summer =
        start < end ? seconds >= start && seconds < end : seconds >= start || seconds < end;
    return summer ? zone->summer_offset : zone->standard_offset;
}

// The file

enum { TZIF_HEADER_SIZE = 44, TZIF_TYPE_SIZE = 6 };

// A file has a block with times of four bytes, then one with times of eight, then the rule.
typedef struct Block {
    size_t time_count, type_count;
    const char *times, *type_indices, *types;
} Block;

static uint32_t big_endian32(const char *bytes) {
    return __builtin_bswap32((uint32_t)load64(bytes));
}

static bool read_block(Cursor *file, size_t time_size, Block *block) {
    if (file->end - file->at < TZIF_HEADER_SIZE || memcmp(file->at, "TZif", 4) != 0) {
        return false;
    }
    enum { UT_FLAGS, STANDARD_FLAGS, LEAP_SECONDS, TIMES, TYPES, NAME_BYTES, FIELD_COUNT };
    size_t counts[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        counts[i] = big_endian32(file->at + TZIF_HEADER_SIZE - 4 * (FIELD_COUNT - i));
    }
    file->at += TZIF_HEADER_SIZE;
    size_t size = counts[TIMES] * (time_size + 1) + counts[TYPES] * TZIF_TYPE_SIZE +
                  counts[NAME_BYTES] + counts[LEAP_SECONDS] * (time_size + 4) +
                  counts[STANDARD_FLAGS] + counts[UT_FLAGS];
    if (size > (size_t)(file->end - file->at)) {
        return false;
    }
    const char *type_indices = file->at + counts[TIMES] * time_size;
    *block =
        (Block){counts[TIMES], counts[TYPES], file->at, type_indices, type_indices + counts[TIMES]};
    file->at += size;
    return true;
}

static bool read_transitions(const Block *block, Zone *zone) {
    for (size_t i = 0; i < zone->count; i++) {
        size_t type = i == 0 ? 0 : (uint8_t)block->type_indices[i - 1];
        if (type >= block->type_count) {
            return false;
        }
        zone->transitions[i] = (Transition){
            i == 0 ? INT64_MIN : (int64_t)__builtin_bswap64(load64(block->times + 8 * (i - 1))),
            (int32_t)big_endian32(block->types + type * TZIF_TYPE_SIZE)};
    }
    return true;
}

// Lists the rule's changes through the indexed years, as looking them up is quicker than working
// them out.
static void list_yearly_changes(Zone *zone) {
    Transition *last = &zone->transitions[zone->count - 1];
    if (zone->summer_offset == zone->standard_offset || last->start < 0) {
        return;
    }
    last->offset = offset_by_rule(zone, last->start);
    for (int64_t year = date_of_days(last->start / SECONDS_PER_DAY).year;
         year < 1970 + INDEXED_YEARS; year++) {
        int64_t start = change_in_year(&zone->to_summer, year) - zone->standard_offset;
        int64_t end = change_in_year(&zone->to_standard, year) - zone->summer_offset;
        const int64_t changes[] = {MIN(start, end), MAX(start, end)};
        for (size_t i = 0; i < COUNT_OF(changes); i++) {
            if (changes[i] > last->start) {
                *++last = (Transition){changes[i], offset_by_rule(zone, changes[i])};
                zone->count++;
            }
        }
    }
}

static void index_transitions(Zone *zone) {
    uint32_t index = 0;
    for (int64_t epoch = 0; epoch < EPOCH_COUNT; epoch++) {
        while (index + 1 < zone->count && zone->transitions[index + 1].start < epoch
                                                                                   << EPOCH_BITS) {
            index++;
        }
        zone->in_force[epoch] = index;
    }
}

Value zone_of_file(Heap *heap, Value file) {
    Cursor cursor = cursor_new(file.bytes, size_of(file));
    Block block;
    if (!read_block(&cursor, 4, &block) || !read_block(&cursor, 8, &block)) {
        return NULL_VALUE;
    }
    Zone *zone;
    OWNED Value value = zone_new(heap, block.time_count + 1 + 2 * (size_t)INDEXED_YEARS, &zone);
    if (!zone) {
        return ABSENT;
    }
    zone->count = block.time_count + 1;
    if (!read_transitions(&block, zone) || !skip_byte(&cursor, '\n') || !read_rule(&cursor, zone)) {
        return NULL_VALUE;
    }
    list_yearly_changes(zone);
    index_transitions(zone);
    return take(&value);
}

// Looking up

int64_t zone_offset(const Zone *zone, int64_t seconds) {
    if (zone->count == 0) {
        return zone->standard_offset;
    }
    if (seconds >= zone->transitions[zone->count - 1].start) {
        return offset_by_rule(zone, seconds);
    }
    const Transition *found = zone->transitions;
    if (LIKELY((uint64_t)seconds >> EPOCH_BITS < EPOCH_COUNT)) {
        for (found += zone->in_force[seconds >> EPOCH_BITS]; found[1].start <= seconds;) {
            found++;
        }
        return found->offset;
    }
    for (size_t count = zone->count; count > 1; count -= count / 2) {
        found += found[count / 2].start <= seconds ? count / 2 : 0;
    }
    return found->offset;
}

int64_t zone_resolve(const Zone *zone, int64_t local) {
    int64_t earlier = zone_offset(zone, local - SECONDS_PER_DAY);
    int64_t later = zone_offset(zone, local - earlier);
    bool changed = later != earlier && zone_offset(zone, local - later) == later;
    return local - (changed ? later : earlier);
}

int zone_occurrences(const Zone *zone, int64_t local) {
    int64_t seconds = zone_resolve(zone, local), offset = zone_offset(zone, seconds);
    if (seconds + offset != local) {
        return 0;
    }
    int64_t later = zone_offset(zone, seconds + SECONDS_PER_DAY);
    return later < offset && zone_offset(zone, local - later) == later ? 2 : 1;
}

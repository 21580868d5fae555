// PARSETIME: dates in any layout, described with the letters of java.time. docs/dates.md lists
// them.
#include "library/time/dates.h"
#include "time/cursor.h"

enum { MAX_OPTIONAL_DEPTH = 16, UNSET = -1 };

typedef struct Fields {
    DateTime time;
    int64_t day_of_year, half_day; // or UNSET
    bool has_offset, has_hour, twelve_hour;
    Cursor zone; // its name in the text, if any
} Fields;

// All that an optional part puts back if it does not match.
typedef struct Progress {
    Cursor text;
    Fields fields;
} Progress;

// A pattern is compiled to a row of these. A literal has a width of 0.
typedef struct Item {
    char byte;
    uint8_t width;
} Item;

static bool read_zone_name(Cursor *text, Cursor *name) {
    name->at = text->at;
    while (!at_end(text) &&
           (is_letter(*text->at) || at_digit(text) || (*text->at && strchr("/_+-:", *text->at)))) {
        text->at++;
    }
    name->end = text->at;
    return !at_end(name);
}

// One letter reads as many digits as the field may have. More letters read exactly that many.
static bool read_number(Cursor *text, size_t width, size_t most, int64_t *number) {
    return width <= most && read_digits(text, width, width == 1 ? most : width, number);
}

static bool read_date_field(Cursor *text, char letter, size_t width, Fields *fields) {
    Date *date = &fields->time.date;
    int64_t index = 0;
    bool found;
    switch (letter) {
    case 'y':
    case 'u':
        found = read_number(text, width, 9, &date->year);
        date->year += width == 2 ? 2000 : 0;
        return found;
    case 'd':
        return read_number(text, width, 2, &date->day);
    case 'D':
        return read_number(text, width, 3, &fields->day_of_year);
    case 'E':
        return read_name(text, WEEKDAY_NAMES, COUNT_OF(WEEKDAY_NAMES), &index);
    default:
        if (width < 3) {
            return read_number(text, width, 2, &date->month);
        }
        found = read_name(text, MONTH_NAMES, COUNT_OF(MONTH_NAMES), &index);
        date->month = index + 1;
        return found;
    }
}

static bool read_field(Cursor *text, char letter, size_t width, int64_t ticks_per_second,
                       Fields *fields) {
    static const char *const half_days[] = {"AM", "PM"};
    DateTime *time = &fields->time;
    switch (letter) {
    case 'H':
    case 'h':
        fields->has_hour = true;
        fields->twelve_hour = letter == 'h';
        return read_number(text, width, 2, &time->hour);
    case 'a':
        return read_name(text, half_days, COUNT_OF(half_days), &fields->half_day);
    case 'm':
        return read_number(text, width, 2, &time->minute);
    case 's':
        return read_number(text, width, 2, &time->second);
    case 'S':
        if (!at_digit(text)) {
            return false;
        }
        time->fraction = read_fraction(text, SIZE_MAX, ticks_per_second);
        return true;
    case 'X':
    case 'x':
    case 'Z':
        fields->has_offset = true;
        return read_offset(text, true, &time->offset);
    case 'V':
    case 'z':
        return read_zone_name(text, &fields->zone);
    default:
        return read_date_field(text, letter, width, fields);
    }
}

// Brackets count as fields, so that a quoted one is told apart by its width.
static Value compile_pattern(Vm *vm, Value source) {
    LOCAL_BUFFER(items);
    Cursor pattern = cursor_new(source.bytes, size_of(source));
    bool quoted = false;
    size_t depth = 0;
    while (!at_end(&pattern) && depth <= MAX_OPTIONAL_DEPTH) {
        Item item = {*pattern.at++, 0};
        if (item.byte == '\'' && !skip_byte(&pattern, '\'')) {
            quoted = !quoted;
            continue;
        }
        if (item.byte == ' ') {
            skip_spaces(&pattern);
        } else if (!quoted && (item.byte == '[' || item.byte == ']')) {
            depth += item.byte == '[' ? 1 : SIZE_MAX;
            item.width = 1;
        } else if (!quoted && is_letter(item.byte)) {
            if (!strchr("yuMLdDEHhamsSXxZVz", item.byte)) {
                vm_record_error(vm, "knows no pattern letter %c: put plain text in single quotes",
                                item.byte);
                return ABSENT;
            }
            do {
                item.width++;
            } while (item.width < UINT8_MAX && skip_byte(&pattern, item.byte));
        }
        buffer_add(&items, &item, sizeof item);
    }
    if (quoted || depth > 0) {
        vm_record_error(vm, "finds an unmatched quote or bracket in '%.*s'", SHOWN(source));
        return ABSENT;
    }
    return buffer_bytes(vm->heap, &items);
}

// Matches up to the end of the pattern or of the optional part that `*next` is in, and moves
// `*next` there whether or not the text matches.
static bool match(const Item **next, const Item *end, int64_t ticks_per_second,
                  Progress *progress) {
    bool matches = true;
    while (*next < end) {
        Item item = *(*next)++;
        if (item.width == 0) {
            matches = matches && skip_byte(&progress->text, item.byte);
            if (matches && item.byte == ' ') {
                skip_spaces(&progress->text); // logs pad numbers with spaces
            }
        } else if (item.byte == ']') {
            break;
        } else if (item.byte == '[') {
            Progress attempt = *progress;
            if (match(next, end, ticks_per_second, &attempt) && matches) {
                *progress = attempt;
            }
        } else {
            matches = matches && read_field(&progress->text, item.byte, item.width,
                                            ticks_per_second, &progress->fields);
        }
    }
    return matches;
}

// Folds the day of the year and the half of the day into the time. False if it does not exist.
static bool combine_fields(Fields *fields) {
    DateTime *time = &fields->time;
    if (fields->twelve_hour) {
        if (time->hour < 1 || time->hour > 12 || fields->half_day == UNSET) {
            return false;
        }
        time->hour = time->hour % 12 + 12 * fields->half_day;
    } else if (fields->has_hour && fields->half_day != UNSET &&
               fields->half_day != time->hour / 12) {
        return false;
    }
    if (fields->day_of_year != UNSET) {
        int64_t year = time->date.year;
        time->date = date_of_days(days_of_date((Date){year, 1, 1}) + fields->day_of_year - 1);
        if (time->date.year != year) {
            return false;
        }
    }
    return date_time_is_valid(time);
}

static bool push_fields(Vm *vm, const Fields *fields, Value zone_name) {
    OWNED Value own_zone = ABSENT;
    if (!at_end(&fields->zone)) {
        own_zone =
            string_new(vm->heap, fields->zone.at, (size_t)(fields->zone.end - fields->zone.at));
        zone_name = own_zone;
    }
    const Zone *zone = is_absent(zone_name) ? NULL : find_zone(vm, zone_name);
    // A date alone means the start of its day, even where the clocks change at midnight.
    bool is_local = fields->has_hour && !fields->has_offset;
    if (!zone || (is_local && !require_one_instant(vm, zone, &fields->time))) {
        return false;
    }
    int64_t local = local_seconds(&fields->time), timestamp;
    int64_t seconds = fields->has_offset ? local - fields->time.offset : zone_resolve(zone, local);
    return make_timestamp(vm, seconds, fields->time.fraction, &timestamp) &&
           push_long(vm, timestamp);
}

Value find_time_pattern(Vm *vm, Value source) { return vm_remember(vm, source, compile_pattern); }

static bool match_all(Value pattern, Text text, int64_t ticks_per_second, Progress *progress) {
    const Item *next = pattern.object, *end = next + size_of(pattern) / sizeof(Item);
    *progress = (Progress){cursor_new(text.bytes, text.size),
                           {.time.date = {1970, 1, 1}, .day_of_year = UNSET, .half_day = UNSET}};
    return match(&next, end, ticks_per_second, progress) && at_end(&progress->text);
}

bool match_time_pattern(Value pattern, Text text, int64_t ticks_per_second, WrittenTime *written) {
    Progress progress;
    const Fields *fields = &progress.fields;
    if (!match_all(pattern, text, ticks_per_second, &progress) ||
        !combine_fields(&progress.fields)) {
        return false;
    }
    Text zone = {fields->zone.at, (size_t)(fields->zone.end - fields->zone.at)};
    *written = (WrittenTime){fields->time, fields->has_hour, fields->has_offset, zone};
    return true;
}

FUNCTION(parse_time, "PARSETIME", "text:STRING pattern:STRING zone:STRING -> LONG",
         "Reads a date by a pattern like 'yyyy-MM-dd HH:mm:ss', in a zone unless it has its own.") {
    Value pattern = find_time_pattern(vm, args[1]);
    if (is_absent(pattern)) {
        return false;
    }
    Progress progress;
    if (!match_all(pattern, text_of(args[0]), vm->settings.ticks_per_second, &progress)) {
        return fail(vm, "cannot match '%.*s' to the pattern '%.*s' near character %zu",
                    SHOWN(args[0]), SHOWN(args[1]), (size_t)(progress.text.at - args[0].bytes) + 1);
    }
    if (!combine_fields(&progress.fields)) {
        return fail(vm, "finds no such date and time as '%.*s'%s", SHOWN(args[0]),
                    progress.fields.twelve_hour ? " on a 12-hour clock with AM or PM"
                    : progress.fields.half_day != UNSET
                        ? " on a 24-hour clock: h reads the hour of a 12-hour one"
                        : "");
    }
    return push_fields(vm, &progress.fields, args[2]);
}

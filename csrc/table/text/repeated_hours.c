#include "table/text/repeated_hours.h"

#include "table/text/cells.h"

// Rows, one after another, that show the same time.
typedef struct Reading {
    int64_t local, nanoseconds;
    int64_t first_row, count;
    bool is_repeated;
} Reading;

typedef struct Steps {
    int64_t count, latest_row;
} Steps;

// Readings, one after another, that are all in a repeated hour.
typedef struct Run {
    Reading before, first;
    Steps forwards, backwards;
} Run;

typedef struct Search {
    Buffer *stretches;
    Reading earlier, latest;
    Run run;
} Search;

static int compare_readings(const Reading *a, const Reading *b) {
    return a->local == b->local ? compare_longs(a->nanoseconds, b->nanoseconds)
                                : compare_longs(a->local, b->local);
}

// The row at which a run goes from one pass to the other, or -1. That is its only step against the
// table's order. Hourly data makes no step, but has twice the usual rows for one time.
static int64_t turning_row(const Run *run, const Reading *after, bool ascends) {
    Steps against = ascends ? run->backwards : run->forwards;
    int64_t usual = run->before.count ? run->before.count : MAX(after->count, 1);
    if (run->forwards.count + run->backwards.count == 0 && run->first.count == 2 * usual) {
        return run->first.first_row + usual;
    }
    return against.count == 1 ? against.latest_row : -1;
}

// `after` has no rows at the end of the table.
static void end_run(Search *search, const Reading *after) {
    const Run *run = &search->run;
    int entry = run->before.count ? compare_readings(&run->first, &run->before) : 0;
    int exit = after->count ? compare_readings(after, &search->earlier) : 0;
    bool ascends = entry + exit ? entry + exit > 0 : run->forwards.count >= run->backwards.count;
    int64_t turn = entry * exit < 0 ? -1 : turning_row(run, after, ascends);
    if (turn >= 0) {
        Stretch passes[] = {{run->first.first_row, turn, !ascends},
                            {turn, after->first_row, ascends}};
        buffer_add(search->stretches, passes, sizeof passes);
    }
}

// Takes account of the latest reading, now that its rows are known, and starts the next.
static void advance(Search *search, Reading next) {
    const Reading *earlier = &search->earlier, *latest = &search->latest;
    Run *run = &search->run;
    bool goes_on = earlier->is_repeated && latest->is_repeated &&
                   llabs(latest->local - earlier->local) < SECONDS_PER_DAY;
    if (goes_on) {
        Steps *steps = compare_readings(latest, earlier) > 0 ? &run->forwards : &run->backwards;
        *steps = (Steps){steps->count + 1, latest->first_row};
    } else {
        if (earlier->is_repeated) {
            end_run(search, latest);
        }
        *run = (Run){*earlier, *latest, {0}, {0}};
    }
    search->earlier = *latest;
    search->latest = next;
}

static void note_time(Search *search, const Layout *layout, Text text, int64_t row) {
    WrittenTime written;
    if (read_written_time(layout_columns(layout), text_trimmed(text), &written) != MISFIT_NONE ||
        !written.has_hour || written.has_offset || written.zone.size > 0) {
        return;
    }
    Reading reading = {local_seconds(&written.time), written.time.fraction, row, 1, false};
    if (search->latest.count > 0 && compare_readings(&reading, &search->latest) == 0) {
        search->latest.count++;
    } else {
        reading.is_repeated = zone_occurrences(zone_in(layout->zone), reading.local) == 2;
        advance(search, reading);
    }
}

static void note_batch(Search *search, const Parser *parser, Vm *vm, int64_t first_row) {
    const Cell *cell = parser_cells(parser);
    for (size_t i = 0; i < parser_row_count(parser); i++) {
        const Row *row = &parser_rows(parser)[i];
        for (size_t left = row->fault ? 0 : row->cell_count; left > 0; left--, cell++) {
            OWNED Value text = cell_string(parser, vm, cell_text(parser, cell), cell->form, false);
            if (!is_absent(text) && cell->form != CELL_NULL) {
                note_time(search, parser->layout, text_of(text), first_row + (int64_t)i);
            }
        }
    }
    failure_clear(&vm->failure); // of a bad escape, which the reader will come to
}

bool find_repeated_hours(Parser *parser, Vm *vm, Buffer *stretches, int64_t *open_row) {
    Search search = {.stretches = stretches};
    int64_t rows = 0;
    while (!parser->is_done) {
        parser->rows.size = parser->cells.size = 0;
        if (!parser_next(parser, vm, SIZE_MAX)) {
            return false;
        }
        note_batch(&search, parser, vm, rows);
        rows += (int64_t)parser_row_count(parser);
    }
    advance(&search, (Reading){.first_row = rows});
    *open_row = search.earlier.is_repeated ? search.run.first.first_row : -1;
    advance(&search, (Reading){0});
    return !stretches->failed;
}

#include "time/calendar.h"

const char *const MONTH_NAMES[] = {"January",   "February", "March",    "April",
                                   "May",       "June",     "July",     "August",
                                   "September", "October",  "November", "December"};
const char *const WEEKDAY_NAMES[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                     "Friday", "Saturday", "Sunday"};

static bool is_within_years(int64_t count, int64_t per_year) {
    return count >= -MAX_YEAR * per_year && count <= MAX_YEAR * per_year;
}

bool date_add_months(Date *date, int64_t months) {
    if (!is_within_years(months, 12)) {
        return false;
    }
    months += date->month - 1;
    date->year += floor_divide(months, 12);
    date->month = floor_remainder(months, 12) + 1;
    date->day = MIN(date->day, days_in_month(date->year, date->month));
    return date_is_valid(*date);
}

bool date_add_days(Date *date, int64_t days) {
    if (!is_within_years(days, 366)) {
        return false;
    }
    *date = date_of_days(days_of_date(*date) + days);
    return date_is_valid(*date);
}

// A rotation as one LONG: w, x, y and z of a unit quaternion, in 16 bits each.
#pragma once

#include "value/number.h"

INLINE int64_t quaternion_pack(const double parts[4]) {
    double squares = 0;
    for (size_t i = 0; i < 4; i++) {
        squares += parts[i] * parts[i];
    }
    double norm = squares == 0 ? 1 : sqrt(squares);
    uint64_t packed = 0;
    for (size_t i = 0; i < 4; i++) {
        packed = packed << 16 | (uint16_t)double_to_long(floor((parts[i] / norm + 1) / 2 * 65535));
    }
    return (int64_t)packed;
}

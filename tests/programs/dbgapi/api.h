// Short ways to call amd-dbgapi, in version 0.70 or 0.77.
#pragma once
#include <amd-dbgapi/amd-dbgapi.h>
#include <stdbool.h>
#include <string.h>

#include "../driver/check.h"

#define CALL(function, ...) succeed(amd_dbgapi_##function(__VA_ARGS__), #function, __FILE__, __LINE__)
// Prints the status of a call that may well fail.
#define TRY(function, ...) printf("%s(%s): %d\n", #function, #__VA_ARGS__, amd_dbgapi_##function(__VA_ARGS__))

#define EXPECT(status, function, ...) CHECK(amd_dbgapi_##function(__VA_ARGS__) == AMD_DBGAPI_STATUS_##status)
#define CHECK_SAME(one, other) CHECK((one).handle == (other).handle)

#define QUERY(kind, type, id, query)                                             \
    ({                                                                           \
        __typeof__(type) answer_;                                                \
        CALL(kind##_get_info, id, AMD_DBGAPI_##query, sizeof answer_, &answer_); \
        answer_;                                                                 \
    })
#define WAVE(type, id, query) QUERY(wave, type, id, WAVE_INFO_##query)
#define DISPATCH(type, id, query) QUERY(dispatch, type, id, DISPATCH_INFO_##query)
#define ARCHITECTURE(type, id, query) QUERY(architecture, type, id, ARCHITECTURE_INFO_##query)
#define REGISTER(type, id, query) QUERY(register, type, id, REGISTER_INFO_##query)

#define LIST(type, name, function, ...) \
    size_t name##_count;                \
    amd_dbgapi_##type##_id_t *name;     \
    CALL(function, __VA_ARGS__)
// Declares the array `name` and its length `name_count`.
#define OF_PROCESS(type, name) LIST(type, name, process_##type##_list, process, &name##_count, &name, NULL)
#define OF_ARCHITECTURE(type, name, id) LIST(type, name, architecture_##type##_list, id, &name##_count, &name)

#define GLOBAL AMD_DBGAPI_ADDRESS_SPACE_GLOBAL
#define NO_WAVE AMD_DBGAPI_WAVE_NONE
#define NO_LANE AMD_DBGAPI_LANE_NONE

typedef amd_dbgapi_architecture_id_t Architecture;
typedef amd_dbgapi_address_space_id_t Space;
typedef amd_dbgapi_register_id_t Register;
typedef amd_dbgapi_status_t Status;
typedef amd_dbgapi_wave_id_t Wave;
typedef struct {
    uint32_t x, y, z;
} Triple;

static void succeed(Status status, const char *function, const char *file, int line) {
    if (status == AMD_DBGAPI_STATUS_SUCCESS) return;
    fprintf(stderr, "%s:%d: %s gave status %d\n", file, line, function, status);
    exit(1);
}

// The order of most lists is the library's own affair.
#define SORT(name, order) qsort(name, name##_count, sizeof *name, order)
#define ORDER(name, kind, query)                                                        \
    static int name(const void *left, const void *right) {                              \
        const amd_dbgapi_##kind##_id_t *one = left, *other = right;                     \
        return QUERY(kind, int64_t, *one, query) - QUERY(kind, int64_t, *other, query); \
    }
ORDER(by_space_number, address_space, ADDRESS_SPACE_INFO_DWARF)
ORDER(by_class_number, address_class, ADDRESS_CLASS_INFO_DWARF)

static Space space_numbered(Architecture architecture, uint64_t dwarf) {
    Space space;
    CALL(dwarf_address_space_to_address_space, architecture, dwarf, &space);
    return space;
}
#define GENERIC(architecture) space_numbered(architecture, 1)
#define LOCAL(architecture) space_numbered(architecture, 3)
#define PRIVATE_LANE(architecture) space_numbered(architecture, 5)
#define PRIVATE_WAVE(architecture) space_numbered(architecture, 6)

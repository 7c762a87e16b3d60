//! Writes `amd-dbgapi.h`.

use std::collections::BTreeSet;

use crate::abi::{self, GLOBAL_SPACE, NO_LANE};
use crate::{VERSION, exports};

/// The text of the C header.
pub fn header() -> String {
    let [major, minor, _] = VERSION;
    let (global, no_lane) = (GLOBAL_SPACE.0, NO_LANE);
    let functions = exports::declarations();
    let versions: BTreeSet<_> = functions.iter().map(|(version, _)| version).collect();
    let versions: Vec<_> = versions
        .iter()
        .map(|version| format!("#define AMD_DBGAPI_VERSION_0_{version}\n"))
        .collect();
    let versions = versions.concat();
    let types = abi::definitions().join("\n");
    let functions = functions.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("\n");
    format!(
        r#"/* clang-format off */
/* Version {major}.{minor} of the AMD debugger API, as Wavebreak implements it.
   Written by `cargo test -p wavebreak-dbgapi` from the library's Rust types: do not edit.

   - A pointer must be valid for the call, or null. Null is an invalid argument unless said otherwise.
   - A get_info function takes the exact size of its answer.
   - Arrays and strings come from the allocate_memory callback, and the client frees them.
   - A process list takes AMD_DBGAPI_PROCESS_NONE for all processes. Its `changed` may be null. If it
     is not, and the list is as it last was, the array is null.
   - Calls about a live process must come from the thread that traces it. */

#ifndef AMD_DBGAPI_H
#define AMD_DBGAPI_H 1

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define AMD_DBGAPI_VERSION_MAJOR {major}
#define AMD_DBGAPI_VERSION_MINOR {minor}

/* These mark each function with its symbol version. */
{versions}
#ifdef __cplusplus
#define AMD_DBGAPI_HANDLE_LITERAL(type, value) (type{{value}})
extern "C" {{
#else
#define AMD_DBGAPI_HANDLE_LITERAL(type, value) ((type){{value}})
#endif

typedef uint64_t amd_dbgapi_global_address_t;
typedef uint64_t amd_dbgapi_segment_address_t;
typedef uint64_t amd_dbgapi_size_t;
typedef uint64_t amd_dbgapi_os_agent_id_t;
typedef uint64_t amd_dbgapi_os_queue_id_t;
typedef uint64_t amd_dbgapi_os_queue_packet_id_t;
typedef uint32_t amd_dbgapi_lane_id_t;
typedef pid_t amd_dbgapi_os_process_id_t;
/* A descriptor that is readable when events may be pending. Empty it, then take them all. */
typedef int amd_dbgapi_notifier_t;

#define AMD_DBGAPI_LANE_NONE ((amd_dbgapi_lane_id_t){no_lane:#x})
#define AMD_DBGAPI_ADDRESS_SPACE_GLOBAL AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_address_space_id_t, {global})

{types}
{functions}
#ifdef __cplusplus
}}
#endif

#endif
"#
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_header_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/package/include/amd-dbgapi/amd-dbgapi.h");
        if std::fs::read_to_string(path).unwrap() != super::header() {
            std::fs::write(path, super::header()).unwrap();
            panic!("{path} was out of date, and has been written anew: commit it");
        }
    }
}

// A debugger on amd-dbgapi that runs a program to its first trap, and says where that is.
#include "../../tests/programs/dbgapi/session.h"

int main(int count, char **arguments) {
    CHECK(count > 1);
    CALL(initialize, &callbacks);
    start_child(arguments + 1);
    CALL(process_attach, CLIENT, &process);
    continue_child(0);
    Event event = next_wave_event(-1);
    CHECK(event.kind == AMD_DBGAPI_EVENT_KIND_WAVE_STOP);
    printf("stopped at %#lx\n", WAVE(uint64_t, event.wave, PC));
    OK(kill(child, SIGKILL));
    CHECK(waitpid(child, &child_status, 0) == child);
}

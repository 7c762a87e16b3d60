// Runs a command as on a machine where seccomp notification cannot be had:
//
//     confined supervised COMMAND…   a supervisor has the one listener, as WSL's does for `bind`
//     confined old-kernel COMMAND…   what came after Linux 4.18 fails as it does there
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET, action)
// The call fails if the test of one argument holds.
#define REFUSE(call, index, test, operand, error)         \
    LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 3),    \
        LOAD(args[index]),                                \
        BPF_JUMP(BPF_JMP | test, (__u32)(operand), 0, 1), \
        RETURN(SECCOMP_RET_ERRNO | error)
#define INSTALL(program, flags) \
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW | (flags), &(struct sock_fprog){sizeof program / sizeof *program, program})

// Each limit is the last that Linux 4.18 knows.
static void age_the_kernel(void) {
    struct sock_filter program[] = {
        LOAD(nr),
        BPF_JUMP(BPF_JMP | BPF_JGT, SYS_rseq, 0, 1),
        RETURN(SECCOMP_RET_ERRNO | ENOSYS),
        REFUSE(SYS_seccomp, 1, BPF_JSET, ~7, EINVAL), // SPEC_ALLOW
        REFUSE(SYS_ptrace, 0, BPF_JGT, 0x420d, EIO), // SECCOMP_GET_METADATA
        REFUSE(SYS_madvise, 2, BPF_JGT, 19, EINVAL), // KEEPONFORK
        REFUSE(SYS_memfd_create, 1, BPF_JSET, ~7, EINVAL), // HUGETLB
        REFUSE(SYS_waitid, 0, BPF_JGT, 2, EINVAL), // P_PGID
        REFUSE(SYS_prctl, 0, BPF_JGT, 53, EINVAL), // SET_SPECULATION_CTRL
        REFUSE(SYS_mremap, 3, BPF_JSET, ~3, EINVAL), // FIXED
        LOAD(args[1]),
        BPF_JUMP(BPF_JMP | BPF_JEQ, F_ADD_SEALS, 0, 5),
        REFUSE(SYS_fcntl, 2, BPF_JSET, ~15, EINVAL), // SEAL_WRITE
        RETURN(SECCOMP_RET_ALLOW),
    };
    OK(INSTALL(program, 0));
}

static void supervise(void) {
    struct sock_filter program[] = {LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_bind, 0, 1), RETURN(SECCOMP_RET_USER_NOTIF), RETURN(SECCOMP_RET_ALLOW)};
    int listener = INSTALL(program, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    CHECK(listener >= 0);
    if (fork() != 0) return;
    OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
    for (;;) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0)
            ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &(struct seccomp_notif_resp){.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
    }
}

int main(int count, char **arguments) {
    CHECK(count > 2);
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    if (!strcmp(arguments[1], "supervised")) supervise();
    else if (!strcmp(arguments[1], "old-kernel")) age_the_kernel();
    else return 2;
    OK(execvp(arguments[2], arguments + 2));
}

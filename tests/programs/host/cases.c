// Host behaviour, one case for each first argument.
#define _GNU_SOURCE
#include "shapes.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static __thread long own_number = -1;
static pthread_barrier_t everyone;
static volatile sig_atomic_t received;
static int total;
static char **words;

static int twice(int value) {
    return 2 * value;
}

static void *crash_in_thread(void *argument) {
    struct polygon triangle = {"triangle", 3, {3, 4, 5.5}, argument};
    total = weigh(&triangle, 4);
    return NULL;
}

static int crash(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, crash_in_thread, (void *)16);
    return pthread_join(thread, NULL);
}

static int wild_call(void) {
    void (*volatile nowhere)(void) = NULL;
    nowhere();
    return 0;
}

static int descend(int depth) {
    return depth == 20000 ? wild_call() : descend(depth + 1);
}

static int deep(void) {
    return descend(0);
}

static void *work(void *argument) {
    own_number = (long)argument;
    for (long call = 0; call <= own_number; call++)
        count_call();
    pthread_barrier_wait(&everyone);
    for (int round = 0; round < 200; round++)
        __atomic_add_fetch(&total, twice(round), __ATOMIC_RELAXED); // WORK
    pthread_barrier_wait(&everyone);
    return NULL;
}

static int threads(void) {
    pthread_t workers[4];
    pthread_barrier_init(&everyone, NULL, 4);
    for (long number = 0; number < 4; number++)
        pthread_create(&workers[number], NULL, work, (void *)number);
    for (int number = 0; number < 4; number++)
        pthread_join(workers[number], NULL);
    printf("total %d\n", total);
    return 0;
}

static int steps(void) {
    int value = scaled(6, 7); // FIRST
    value += scaled(1, 2); // SECOND
    usleep(1000);
    total = twice(value); // THIRD
    total += 1;
    return total != 89;
}

static int plugin(void) {
    for (int round = 1; round <= 2; round++) {
        void *library = dlopen(words[2], RTLD_NOW);
        int (*entry)(int) = (int (*)(int))dlsym(library, "plugin_entry");
        total += entry(round);
        dlclose(library);
    }
    return total != 33;
}

static void note_signal(int number) {
    received = number;
}

static int signals(void) {
    signal(SIGUSR1, note_signal);
    signal(SIGUSR2, note_signal);
    signal(SIGALRM, note_signal);
    raise(SIGALRM);
    raise(SIGUSR1);
    printf("received %d\n", received);
    return 0;
}

// The handler does not ask for system calls to be restarted.
static int opens(void) {
    struct sigaction action = {.sa_handler = note_signal};
    struct itimerval often = {{0, 300}, {0, 300}};
    int failures = 0;
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    for (int count = 0; count < 5000; count++) {
        int file = open("/dev/null", O_RDONLY); // OPENING
        failures += file < 0;
        close(file);
    }
    printf("%d failed\n", failures);
    return !received;
}

static int status_of(pid_t child) {
    int status;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static int forks(void) {
    pid_t child = fork();
    if (child == 0)
        _exit(twice(1));
    int forked = status_of(child);
    child = vfork();
    if (child == 0)
        _exit(twice(2));
    int borrowed = status_of(child);
    int shell = WEXITSTATUS(system("exit 6"));
    printf("children %d %d %d\n", forked, borrowed, shell);
    fflush(stdout);
    return twice(4) != 8;
}

static int replace(void) {
    total = twice(5);
    return execl(words[0], words[0], "steps", NULL);
}

static int echo(void) {
    char line[32] = "", folder[4096];
    const char *value = getenv("GREETING");
    for (char **word = words + 2; *word; word++)
        printf("<%s>", *word);
    if (!fgets(line, sizeof line, stdin))
        strcpy(line, "nothing");
    printf(" %s %s in %s\n", value ? value : "unset", line, getcwd(folder, sizeof folder));
    return 0;
}

static int wait_with_child(void) {
    if (fork() != 0) {
        puts("waiting");
        fflush(stdout);
    }
    while (!received)
        pause();
    return 0;
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        int (*run)(void);
    } cases[] = {{"crash", crash}, {"wild", wild_call}, {"threads", threads}, {"steps", steps}, {"plugin", plugin}, {"signals", signals}, {"opens", opens}, {"forks", forks}, {"exec", replace}, {"echo", echo}, {"wait", wait_with_child}, {"deep", deep}};
    words = arguments; // MAIN
    for (size_t index = 0; count > 1 && index < sizeof cases / sizeof cases[0]; index++)
        if (strcmp(arguments[1], cases[index].name) == 0)
            return cases[index].run();
    return 2;
}

/* Running code that should abort, in a process of its own. */
#ifndef TESTS_CHILD_H
#define TESTS_CHILD_H

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

typedef struct {
    int status;
    char errors[2048];
} child_ending;

static inline child_ending run_in_child(void (*run)(const void *), const void *argument) {
    FILE *errors = tmpfile();
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        dup2(fileno(errors), STDERR_FILENO);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(SIGSEGV, SIG_DFL); /* cmocka's handlers would go on with the suite in here */
        signal(SIGBUS, SIG_DFL);
        setenv("CMOCKA_TEST_ABORT", "1", 1); /* and so would a failed assertion */
        alarm(120);
        run(argument);
        _exit(0);
    }
    child_ending ending = {0};
    assert_int_equal(waitpid(child, &ending.status, 0), child);
    rewind(errors);
    ending.errors[fread(ending.errors, 1, sizeof ending.errors - 1, errors)] = '\0';
    fclose(errors);
    return ending;
}

/* The child must abort with `message` in its output or, if that is NULL, return. */
static inline void expect_of_child(void (*run)(const void *), const void *argument,
                                   const char *message) {
    child_ending ending = run_in_child(run, argument);
    bool aborted = WIFSIGNALED(ending.status) && WTERMSIG(ending.status) == SIGABRT;
    if (message ? !aborted || !strstr(ending.errors, message) : ending.status != 0)
        fail_msg("status %#x, with: %s", ending.status, ending.errors);
}

#endif

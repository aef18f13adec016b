/* Running code that should abort, in a process of its own. */
#ifndef TESTS_CHILD_H
#define TESTS_CHILD_H

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

/* The child must abort with `message` in its output or, if that is NULL, return. */
static inline void expect_of_child(void (*run)(const void *), const void *argument,
                                   const char *message) {
    FILE *errors = tmpfile();
    fflush(NULL);
    pid_t child = fork();
    if (!child) {
        dup2(fileno(errors), STDERR_FILENO);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(SIGSEGV, SIG_DFL); /* cmocka's handlers would go on with the suite in here */
        signal(SIGBUS, SIG_DFL);
        alarm(120);
        run(argument);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    char text[900];
    rewind(errors);
    text[fread(text, 1, sizeof text - 1, errors)] = '\0';
    fclose(errors);
    bool aborted = WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
    if (message ? !aborted || !strstr(text, message) : status != 0)
        fail_msg("status %#x, with: %s", status, text);
}

#endif

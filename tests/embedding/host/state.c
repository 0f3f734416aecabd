/* What belongs to the host: signals, the floating-point environment, the locale, variables. */

#include <fenv.h>
#include <locale.h>
#include <signal.h>

#include "host.h"

STEP(state) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf("%d:%p:%d ", number, (void*)action.sa_handler, sigismember(&blocked, number));
    }
    for (char** variable = environ; *variable; variable++) printf("%s ", *variable);
    puts(setlocale(LC_ALL, NULL));
}

STEP(floating_point) {
    printf("%x %x %x\n", fegetexcept(), fetestexcept(FE_ALL_EXCEPT), fegetround());
}

STEP(trap_floating_point) {
    feraiseexcept(FE_INEXACT);
    fesetround(FE_DOWNWARD);
    feenableexcept(FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO);
}

/* The signal kills the process if any of its threads leaves it unblocked. */
STEP(sigwait) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &wanted, NULL);
    kill(getpid(), SIGUSR1);
    int number;
    REQUIRE(sigwait(&wanted, &number) == 0);
    puts("received");
}

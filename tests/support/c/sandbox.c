/* Runs a program under a seccomp filter, as a container runtime would.
 * Usage: sandbox RULE[,RULE...] PROGRAM [ARGUMENT...]
 */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ANY -1
#define FAIL(code) (SECCOMP_RET_ERRNO | (code))

static const struct rule {
    const char *name;
    int number, first_argument;
    unsigned action;
} RULES[] = {
    {"no-memfd", SYS_memfd_create, ANY, FAIL(ENOSYS)},
    {"no-pinning", SYS_sched_setaffinity, ANY, FAIL(EPERM)},
    {"no-fork", SYS_clone, ANY, FAIL(EAGAIN)},
    {"no-seccomp", SYS_prctl, PR_SET_SECCOMP, FAIL(EINVAL)},
    {"fatal-seccomp", SYS_prctl, PR_SET_SECCOMP, SECCOMP_RET_KILL_PROCESS},
    {"pretended-seccomp", SYS_prctl, PR_SET_SECCOMP, FAIL(0)},
    {"pretended-pinning", SYS_sched_setaffinity, ANY, FAIL(0)},
};

static const struct rule *find(const char *name)
{
    for (size_t i = 0; i < sizeof RULES / sizeof *RULES; i++)
        if (!strcmp(RULES[i].name, name))
            return &RULES[i];
    errx(127, "no rule is named %s", name);
}

int main(int count, char **arguments)
{
    struct sock_filter code[256], *next = code;
    if (count < 3)
        errx(127, "usage: sandbox RULE[,RULE...] PROGRAM [ARGUMENT...]");

    for (char *name = strtok(arguments[1], ","); name; name = strtok(NULL, ",")) {
        const struct rule *rule = find(name);
        *next++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
        *next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, rule->number, 0, 3);
        *next++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args));
        *next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, rule->first_argument, 0, rule->first_argument != ANY);
        *next++ = (struct sock_filter)BPF_STMT(BPF_RET, rule->action);
    }
    *next++ = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);

    struct sock_fprog program = {next - code, code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
        err(127, "seccomp");
    execvp(arguments[2], arguments + 2);
    err(127, "%s", arguments[2]);
}

"""Runs a command as the image's user, with namespaces forbidden as Docker's seccomp profile does."""

import ctypes
import errno
import os
import sys

USER = 10001
ALLOW, FAIL_WITH, MASKED_EQUAL = 0x7FFF0000, 0x00050000, 7
CLONE_NEWUSER = 0x10000000


class Comparison(ctypes.Structure):
    """libseccomp's `scmp_arg_cmp`."""

    _fields_ = (
        ("arg", ctypes.c_uint),
        ("op", ctypes.c_int),
        ("mask", ctypes.c_uint64),
        ("value", ctypes.c_uint64),
    )


seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))


def forbid(call: bytes, error: int, *when: Comparison) -> None:
    number = seccomp.seccomp_syscall_resolve_name(call)
    conditions = (Comparison * len(when))(*when)
    if seccomp.seccomp_rule_add_array(rules, FAIL_WITH | error, number, len(when), conditions):
        sys.exit(f"{call!r} cannot be forbidden")


forbid(b"unshare", errno.EPERM)
forbid(b"setns", errno.EPERM)
forbid(b"clone3", errno.ENOSYS)
forbid(b"clone", errno.EPERM, Comparison(0, MASKED_EQUAL, CLONE_NEWUSER, CLONE_NEWUSER))
if os.getuid() == 0:
    os.chown(".", USER, USER)
    os.setgid(USER)
    os.setuid(USER)
if seccomp.seccomp_load(rules):
    sys.exit("the filter cannot be loaded")
os.execv(sys.argv[1], sys.argv[1:])

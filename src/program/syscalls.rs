//! Refuses the system calls that hold memory outside any process, where [`super::usage`] cannot
//! count it.

use std::io;

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};
use tokio::process::Command;

/// `AUDIT_ARCH_X86_64` or `AUDIT_ARCH_AARCH64`, from `linux/audit.h`.
const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") {
    0xC000_003E
} else {
    0xC000_00B7
};
/// The same calls have other numbers from here up, for x32 programs.
const X32_CALLS: u32 = 0x4000_0000;
const REFUSED: [libc::c_long; 5] = [
    libc::SYS_memfd_create,
    libc::SYS_memfd_secret,
    libc::SYS_shmget,
    libc::SYS_msgget,
    libc::SYS_semget,
];

pub fn refuse_uncounted_memory(command: &mut Command) {
    let instruction = |code: u32, k, jt, jf| sock_filter {
        code: code as u16,
        jt,
        jf,
        k,
    };
    // In `seccomp_data`, the call's number is at 0 and the architecture at 4.
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let refuse = instruction(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0, 0);
    let mut filter = vec![
        load(4),
        instruction(BPF_JMP | BPF_JEQ, ARCHITECTURE, 1, 0),
        refuse,
        load(0),
        instruction(BPF_JMP | BPF_JGE, X32_CALLS, 0, 1),
        refuse,
    ];
    for call in REFUSED {
        filter.extend([instruction(BPF_JMP | BPF_JEQ, call as u32, 0, 1), refuse]);
    }
    filter.push(instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0));

    // SAFETY: the closure allocates nothing, and the filter outlives the call that copies it.
    unsafe {
        command.pre_exec(move || {
            let program = libc::sock_fprog {
                len: filter.len() as u16,
                filter: filter.as_mut_ptr(),
            };
            let [yes, zero]: [libc::c_ulong; 2] = [1, 0];
            let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
            if libc::prctl(libc::PR_SET_NO_NEW_PRIVS, yes, zero, zero, zero) != 0
                || libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) != 0
            {
                return Err(io::Error::last_os_error());
            }
            Ok(())
        });
    }
}

//! Finds the children that have left a program's process group, as rmcp's stdio client makes its
//! server do. They are known by a variable that they inherit. Only Linux can list them; on
//! Windows the job object already holds them.

use std::fs;

use tokio::process::Command;

const VARIABLE: &str = "WORKBOOK_PROCESS";

#[derive(Debug)]
pub struct ProcessTag(String);

impl ProcessTag {
    pub fn new() -> Self {
        Self(format!("{:016x}", fastrand::u64(..)))
    }

    /// As it stands in a tagged process's environment.
    #[cfg(unix)]
    pub fn entry(&self) -> String {
        format!("{VARIABLE}={}", self.0)
    }

    pub fn put_on(&self, command: &mut Command) {
        command.env(VARIABLE, &self.0);
        // Orphans then become our children and not init's, so they stay within reach.
        // SAFETY: this call takes plain integers and touches no memory.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn kill_tagged(&self, _leader: Option<u32>) {}

    /// Kills every marked descendant but the leader, which its owner has to reap.
    #[cfg(target_os = "linux")]
    pub fn kill_tagged(&self, leader: Option<u32>) {
        let own_entry = self.entry();
        let is_marked = |process: u32| {
            let environment = fs::read(format!("/proc/{process}/environ")).unwrap_or_default();
            environment
                .split(|byte| *byte == 0)
                .any(|entry| entry == own_entry.as_bytes())
        };
        let mut to_kill = children(std::process::id());
        to_kill.retain(|child| Some(*child) == leader || is_marked(*child));
        let mut strays = Vec::new();
        while let Some(process) = to_kill.pop() {
            to_kill.extend(children(process));
            if Some(process) != leader {
                strays.push(process.cast_signed());
            }
        }
        for &stray in &strays {
            // SAFETY: as above.
            unsafe { libc::kill(stray, libc::SIGKILL) };
        }
        if !strays.is_empty() {
            // They end as our children, and `watch` would collect them as zombies.
            std::thread::spawn(move || {
                std::thread::sleep(std::time::Duration::from_millis(100));
                for stray in strays {
                    // SAFETY: a null status pointer is allowed.
                    unsafe { libc::waitpid(stray, std::ptr::null_mut(), libc::WNOHANG) };
                }
            });
        }
    }
}

/// Those of one thread are listed oldest first. Without `/proc` there are none.
pub fn children(parent: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{parent}/task"));
    let list = |thread: fs::DirEntry| fs::read_to_string(thread.path().join("children"));
    let lists: String = threads
        .into_iter()
        .flatten()
        .flatten()
        .flat_map(list)
        .collect();
    lists.split_whitespace().flat_map(str::parse).collect()
}

/// The members of a killed group end as our children, such as the rustc of a superseded check.
#[cfg(target_os = "linux")]
pub fn reap_group(leader: u32) {
    std::thread::spawn(move || {
        // SAFETY: a null status pointer is allowed.
        while unsafe { libc::waitpid(-leader.cast_signed(), std::ptr::null_mut(), 0) } > 0 {}
    });
}

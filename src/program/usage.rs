//! Watches what a confined program and all its children use together.
//!
//! The kernel's own limits are for one process each, and a control group needs rights that a user
//! may not have. Nothing leaves a sandbox's process tree, so adding it up is enough.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

pub const MIB: u64 = 1024 * 1024;
pub const MAX_THREADS: u64 = 1024;
const INTERVAL: Duration = Duration::from_millis(20);

pub struct UsageLimits {
    pub memory: u64,
    /// A folder on the real disk, and how many bytes it may hold.
    pub folder: Option<(PathBuf, u64)>,
}

impl UsageLimits {
    /// Waits until `process` and its descendants pass a limit, and words it as "more than …".
    pub async fn exceeded_by(&self, process: Option<u32>) -> String {
        loop {
            tokio::time::sleep(INTERVAL).await;
            if let Some(excess) = self.excess(process) {
                return excess;
            }
        }
    }

    fn excess(&self, process: Option<u32>) -> Option<String> {
        let (mut memory, mut threads) = (0, 0);
        let mut queue = Vec::from_iter(process);
        while let Some(process) = queue.pop() {
            let tasks = fs::read_dir(format!("/proc/{process}/task"));
            let mut held = 0;
            for task in tasks.into_iter().flatten().flatten() {
                let read = |file| fs::read_to_string(task.path().join(file)).unwrap_or_default();
                // Threads share their memory, and one that has ended reports none.
                if held == 0 {
                    held = memory_in(&read("status"));
                }
                let children = read("children");
                queue.extend(children.split_whitespace().flat_map(str::parse::<u32>));
                threads += 1;
                if threads > MAX_THREADS {
                    return Some(format!("more than {MAX_THREADS} threads"));
                }
            }
            memory += held;
            if memory > self.memory {
                return Some(format!("more than {} MiB of memory", self.memory / MIB));
            }
        }
        let (folder, limit) = self.folder.as_ref()?;
        (size_of(folder) > *limit).then(|| format!("more than {} MiB of disk", limit / MIB))
    }
}

/// The bytes that only this process can give back. Its code and libraries are left out.
fn memory_in(status: &str) -> u64 {
    let counted = |line: &str| {
        let (name, value) = line.split_once(':')?;
        let kib: u64 = value.trim().strip_suffix(" kB")?.parse().ok()?;
        ["RssAnon", "RssShmem", "VmSwap", "VmPTE"]
            .contains(&name)
            .then_some(kib * 1024)
    };
    status.lines().filter_map(counted).sum()
}

fn size_of(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => size_of(&entry.path()),
        metadata => metadata.map_or(0, |file| file.len()),
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(size).sum()
}

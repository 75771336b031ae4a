//! Looks after the runner's build folder.

use std::{
    cmp::Reverse,
    fs::{self, File},
    io,
    path::Path,
};

/// A level's worth. An older exercise only takes a few seconds more on its next build.
const KEPT: usize = 8;

/// Cargo marks a folder as a cache, for backups to skip, only when it creates it itself.
pub fn create(folder: &Path) -> io::Result<()> {
    let tag = folder.join("CACHEDIR.TAG");
    if !tag.exists() {
        fs::create_dir_all(folder)?;
        fs::write(tag, "Signature: 8a477f597d28d172789f06886806bc55\n")?;
    }
    Ok(())
}

/// Version 0.1.0 built in `target/debug`, and kept `target/workbook/stamps`. Moving its builds
/// saves a gigabyte and a second first build. A failure costs only those, so nothing here fails.
pub fn adopt_old_builds(target: &Path) {
    if fs::remove_dir_all(target.join("workbook/stamps")).is_ok() {
        let old = target.join("debug");
        // An editor may be at work there.
        if File::open(old.join(".cargo-lock")).is_ok_and(|lock| lock.try_lock().is_ok()) {
            let _ = fs::rename(old, target.join("workbook/debug"));
        }
    }
}

/// Keeps the compiler's caches for the exercises in hand only. Each takes tens of megabytes, and
/// those of a whole course would be larger than everything else in the workspace.
pub fn trim(folder: &Path) {
    let layouts = [folder.to_owned(), folder.join(env!("WORKBOOK_HOST"))];
    let entries = layouts.map(|layout| fs::read_dir(layout.join("debug/incremental")));
    let mut caches: Vec<_> = entries.into_iter().flatten().flatten().flatten().collect();
    caches.sort_by_cached_key(|cache| Reverse(cache.metadata().and_then(|of| of.modified()).ok()));
    for cache in caches.iter().skip(KEPT) {
        // A folder that cannot be removed costs only room.
        let _ = fs::remove_dir_all(cache.path());
    }
}

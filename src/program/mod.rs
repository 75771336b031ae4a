//! Builds programs with cargo; starts, watches over and stops them.

mod blame;
mod builder;
mod caches;
mod cargo;
mod files;
mod foreground;
mod freshness;
#[cfg(unix)]
mod guardian;
mod language;
mod launch;
mod log;
mod prebuild;
mod process;
mod sandbox;
mod signals;
mod spans;
mod strays;
#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod syscalls;
mod usage;

pub use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};

pub use self::{
    builder::{Binary, Builder, CompileError, Executable},
    cargo::BuildEvent,
    files::{OrCannot, link_into, lock_file, try_lock},
    foreground::{in_foreground, on_users_streams},
    language::{Language, is_script},
    launch::Launch,
    log::{Log, Panic},
    prebuild::prebuild,
    process::{Process, describe_exit},
    sandbox::Sandbox,
    signals::{StopSignal, signalled},
    spans::{is_library, marked_span, own_span},
    usage::{MIB, UsageLimits},
};

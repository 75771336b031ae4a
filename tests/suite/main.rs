//! Every test that needs only Rust. They are one program, so that they link once and overlap.

#[path = "../support/mod.rs"]
mod support;

mod author;
#[cfg(unix)]
mod builds;
mod client;
mod compare;
mod compile_errors;
mod connect;
mod course;
mod course_servers;
mod diagnose;
mod explanations;
mod export;
mod faults;
mod findings;
#[cfg(unix)]
mod folder;
mod grade;
mod layers;
#[cfg(unix)]
mod obstacles;
mod older_servers;
#[cfg(unix)]
mod own_programs;
mod plays;
mod prebuild;
mod quiz;
mod repl;
#[cfg(unix)]
mod repl_terminal;
#[cfg(unix)]
mod replicas;
mod screens;
#[cfg(unix)]
mod server_environment;
mod shuffle;
mod sync;
mod values;
mod watch;
mod web;
mod workspace;

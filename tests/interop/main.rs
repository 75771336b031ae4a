//! Has software that we did not write judge the course and the runner. See docs/interop.md.

#[path = "../support/mod.rs"]
mod support;

mod peers;
mod solutions;

mod apps;
mod clients;
mod conformance;
mod deployment;
mod diagnose;
mod fastmcp;
mod inspector;
mod schema;
mod shapes;
mod sign_in;
mod web;

//! Carries bytes over stdio and HTTP. No SDK: the runner has to see what an SDK would hide.

mod endpoint;
pub mod http;
mod listener;
mod proxy;
mod secrets;
pub mod stdio;

pub use self::{
    endpoint::{Endpoint, is_loopback},
    listener::{ADDRESS_VARIABLE, HttpServer, LocalService},
    proxy::{Proxy, ProxyRecording, Routing},
    secrets::Secrets,
};

/// An exchange's place in its client's transcript.
pub type Ticket = usize;

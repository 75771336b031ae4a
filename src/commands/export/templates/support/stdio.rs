//! The server, as a host on stdio sees it.

use std::process::ExitStatus;

use serde_json::Value;

use super::{modern, program, running::Running, stand_in::StandIn};

pub struct Server(Running);

impl Server {
    pub fn start() -> Self {
        Self(Running::start(&mut program(&StandIn::start())))
    }

    /// Sends a modern request, and returns the whole reply.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(&modern(method, params))
    }

    pub fn send(&mut self, request: &Value) -> Value {
        self.0.write_line(&request.to_string());
        loop {
            let line = self.0.read_line().expect("the server ended");
            let message: Value = serde_json::from_str(&line).expect("stdout is only for JSON");
            // Notifications may come first.
            if message.get("method").is_none() {
                assert_eq!(message["id"], request["id"], "{message}");
                return message;
            }
        }
    }

    pub fn close(self) -> ExitStatus {
        self.0.finish().0
    }
}

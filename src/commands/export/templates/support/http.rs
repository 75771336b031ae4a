//! The server, as a host on HTTP sees it.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use serde_json::Value;

use super::{AUTHORIZATION, PATIENCE, modern, program, running::Running, stand_in::StandIn};

pub struct Server {
    pub address: String,
    /// The value of the `Authorization` header, which a test may change.
    pub authorization: Option<String>,
    _process: Running,
}

impl Server {
    pub fn start() -> Self {
        let (process, address) = Running::listening(&mut program(&StandIn::start()));
        Self {
            address,
            authorization: AUTHORIZATION.map(str::to_owned),
            _process: process,
        }
    }

    /// Sends a modern request, and returns the whole reply.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(&modern(method, params))
    }

    pub fn send(&mut self, request: &Value) -> Value {
        let (status, body) = self.post(request);
        // The body is one message, or a stream of events with the reply among them.
        let events = body.lines().filter_map(|line| line.strip_prefix("data:"));
        events
            .chain([body.as_str()])
            .filter_map(|text| serde_json::from_str::<Value>(text).ok())
            .find(|message| message["id"] == request["id"] && message.get("method").is_none())
            .unwrap_or_else(|| panic!("no reply, but status {status} and: {body}"))
    }

    /// Returns the status and the body.
    pub fn post(&self, request: &Value) -> (u16, String) {
        let (body, params) = (request.to_string(), &request["params"]);
        let length = body.len().to_string();
        let version = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str();
        let name = params["name"].as_str().or(params["uri"].as_str());
        let headers = [
            ("Host", Some(self.address.as_str())),
            ("Accept", Some("application/json, text/event-stream")),
            ("Content-Type", Some("application/json")),
            ("Content-Length", Some(length.as_str())),
            ("Authorization", self.authorization.as_deref()),
            ("MCP-Protocol-Version", version),
            ("Mcp-Method", version.and(request["method"].as_str())),
            ("Mcp-Name", version.and(name)),
        ];
        let head: String = headers
            .iter()
            .filter_map(|(name, value)| Some(format!("{name}: {}\r\n", (*value)?)))
            .collect();

        // In HTTP/1.0 a response ends with its connection, so there are no chunks to decode.
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let sent = format!("POST /mcp HTTP/1.0\r\n{head}\r\n{body}");
        stream.write_all(sent.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").expect("not HTTP");
        let status = head.split(' ').nth(1).and_then(|code| code.parse().ok());
        (status.expect("no status"), body.to_owned())
    }
}

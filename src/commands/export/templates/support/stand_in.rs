//! A listener on loopback, in the place of any service that the program calls.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::mpsc::{self, Receiver},
    thread,
};

use serde_json::{Value, json};

use super::PATIENCE;

/// As a model it gives one fixed answer. To any other request it is unavailable.
pub struct StandIn {
    pub origin: String,
    bodies: Receiver<Value>,
}

impl StandIn {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let (sender, bodies) = mpsc::channel();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if let Ok(body) = answer(&stream) {
                    let _ = sender.send(body);
                }
            }
        });
        Self { origin, bodies }
    }

    /// The next request's body, which is null if it is not JSON.
    pub fn received(&self) -> Value {
        self.bodies.recv_timeout(PATIENCE).expect("no request came")
    }
}

fn answer(mut stream: &TcpStream) -> io::Result<Value> {
    let mut reader = BufReader::new(stream);
    let mut head = Vec::new();
    for line in reader.by_ref().lines() {
        match line? {
            line if line.is_empty() => break,
            line => head.push(line.to_lowercase()),
        }
    }
    let length = |line: &String| line.strip_prefix("content-length:")?.trim().parse().ok();
    let mut body = vec![0; head.iter().find_map(length).unwrap_or(0)];
    reader.read_exact(&mut body)?;

    let is_chat = |line: &String| line.contains("/chat/completions");
    let (status, reply) = if head.first().is_some_and(is_chat) {
        let message = json!({ "role": "assistant", "content": "A fixed answer." });
        let choice = json!({ "index": 0, "message": message, "finish_reason": "stop" });
        ("200 OK", json!({ "choices": [choice] }))
    } else {
        ("503 Service Unavailable", json!({}))
    };
    let headers = "Content-Type: application/json\r\nConnection: close";
    write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n{reply}")?;
    Ok(serde_json::from_slice(&body).unwrap_or_default())
}

//! A running `workbook web`, and as much of a browser as it takes to ask it things.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Stdio},
};

use serde_json::Value;

use super::{BUILD_PATIENCE, User};

pub struct Served {
    /// As it was printed.
    pub address: String,
    pub host: String,
    pub token: String,
    child: Child,
}

pub struct Answer {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

/// The updates that an open page gets.
pub struct Updates {
    lines: BufReader<TcpStream>,
    version: Value,
}

impl Served {
    pub fn start(user: &User) -> Self {
        let mut command = user.command(&["web", "--no-prebuild"]);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let address = line.trim().strip_prefix("Open ").expect(&line).to_owned();
        let parts: Vec<_> = address.split('/').map(str::to_owned).collect();
        Self {
            host: parts[2].clone(),
            token: parts[3].clone(),
            address,
            child,
        }
    }

    /// In HTTP/1.0, whose bodies come as they are.
    fn send(&self, verb: &str, path: &str, headers: &str) -> TcpStream {
        let mut socket = TcpStream::connect(&self.host).unwrap();
        socket.set_read_timeout(Some(BUILD_PATIENCE)).unwrap();
        let request = format!("{verb} {path} HTTP/1.0\r\n{headers}\r\n\r\n");
        socket.write_all(request.as_bytes()).unwrap();
        socket
    }

    /// With the whole path, and every header.
    pub fn ask_exactly(&self, verb: &str, path: &str, headers: &str) -> Answer {
        let mut bytes = Vec::new();
        self.send(verb, path, headers)
            .read_to_end(&mut bytes)
            .unwrap();
        let text = String::from_utf8_lossy(&bytes);
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Answer {
            status: head.split(' ').nth(1).unwrap().parse().unwrap(),
            head: head.to_lowercase(),
            body: body.to_owned(),
        }
    }

    /// As its own page would.
    pub fn ask(&self, verb: &str, page: &str) -> Answer {
        self.ask_exactly(
            verb,
            &format!("/{}/{page}", self.token),
            &format!("Host: {}", self.host),
        )
    }

    /// Opens a lesson, as its page does.
    pub fn open(&self, lesson: &str) -> Updates {
        assert_eq!(self.ask("POST", &format!("check/{lesson}")).status, 204);
        let socket = self.send(
            "GET",
            &format!("/{}/events", self.token),
            &format!("Host: {}", self.host),
        );
        Updates {
            lines: BufReader::new(socket),
            version: Value::Null,
        }
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Updates {
    /// The next with a new panel, and no check running.
    pub fn next(&mut self) -> Value {
        for line in self.lines.by_ref().lines() {
            let line = line.unwrap();
            let Some(data) = line.strip_prefix("data: ") else {
                continue;
            };
            let update: Value = serde_json::from_str(data).unwrap();
            if update["doing"].is_null() && update["version"] != self.version {
                self.version = update["version"].clone();
                return update;
            }
        }
        panic!("`workbook web` ended");
    }

    pub fn panel(&mut self) -> String {
        self.next()["html"].as_str().unwrap().to_owned()
    }
}

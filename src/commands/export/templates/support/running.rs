//! A child process that cannot outlive its test, or keep it waiting for ever.

use std::{
    io::{BufRead, BufReader, Read, Write},
    process::{Child, Command, ExitStatus, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread,
    time::Instant,
};

use super::PATIENCE;

enum Line {
    Stdout(String),
    Stderr(String),
}

pub struct Running {
    child: Child,
    lines: Receiver<Line>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        command.stdin(Stdio::piped());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().expect("cannot start the program");
        let (sender, lines) = mpsc::channel();
        relay(child.stdout.take().unwrap(), Line::Stdout, sender.clone());
        relay(child.stderr.take().unwrap(), Line::Stderr, sender);
        Self { child, lines }
    }

    /// Starts an HTTP server on a free port, and returns the address that it prints.
    pub fn listening(command: &mut Command) -> (Self, String) {
        let running = Self::start(command.env("MCP_ADDR", "127.0.0.1:0"));
        let given = |address: &str| {
            let mut values = command.get_envs().filter_map(|(_, value)| value?.to_str());
            values.any(|value| value.contains(address))
        };
        let deadline = Instant::now() + PATIENCE;
        while let Some(Line::Stdout(line) | Line::Stderr(line)) = running.next(deadline) {
            let line = line.replace("localhost:", "127.0.0.1:");
            for rest in line.split("127.0.0.1:").skip(1) {
                let port: String = rest.chars().take_while(char::is_ascii_digit).collect();
                let address = format!("127.0.0.1:{port}");
                // It may also print an address that it was given.
                if !given(&address) {
                    return (running, address);
                }
            }
        }
        panic!("the server ended before it printed its address");
    }

    pub fn write_line(&mut self, line: &str) {
        let stdin = self.child.stdin.as_mut().unwrap();
        writeln!(stdin, "{line}").expect("the program has stopped reading");
    }

    /// The next line of stdout, or `None` at its end.
    pub fn read_line(&self) -> Option<String> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Line::Stdout(line) = self.next(deadline)? {
                return Some(line);
            }
        }
    }

    /// Closes stdin and waits for the end. Returns the rest of stdout too.
    pub fn finish(mut self) -> (ExitStatus, String) {
        drop(self.child.stdin.take());
        let lines: Vec<_> = std::iter::from_fn(|| self.read_line()).collect();
        (self.child.wait().unwrap(), lines.join("\n"))
    }

    fn next(&self, deadline: Instant) -> Option<Line> {
        let left = deadline.saturating_duration_since(Instant::now());
        match self.lines.recv_timeout(left) {
            Err(RecvTimeoutError::Timeout) => panic!("the program took too long"),
            line => line.ok(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn relay(stream: impl Read + Send + 'static, kind: fn(String) -> Line, to: Sender<Line>) {
    thread::spawn(move || {
        for line in BufReader::new(stream).lines().map_while(Result::ok) {
            // `cargo test` shows this if the test fails.
            eprintln!("{line}");
            let _ = to.send(kind(line));
        }
    });
}

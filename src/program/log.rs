//! What a program prints for people, kept within a bound.

use tokio::{
    io::{AsyncRead, AsyncReadExt},
    sync::watch,
    task::JoinHandle,
};

const KEPT_BYTES: usize = 64 * 1024;

/// The end of one or more output streams. Clones share it.
#[derive(Debug, Clone, Default)]
pub struct Log {
    tail: watch::Sender<Tail>,
    echo: Option<fn(&str)>,
}

#[derive(Debug, Default)]
struct Tail {
    bytes: Vec<u8>,
    cut: bool,
}

impl Log {
    /// A log that also hands on what it gets, as it comes.
    pub fn echoing(echo: fn(&str)) -> Self {
        Self {
            echo: Some(echo),
            ..Self::default()
        }
    }

    /// Reads `stream` to its end, so that a talkative program never blocks on a full pipe.
    pub fn drain(&self, mut stream: impl AsyncRead + Unpin + Send + 'static) -> JoinHandle<()> {
        let log = self.clone();
        tokio::spawn(async move {
            let mut chunk = vec![0; KEPT_BYTES];
            while let Ok(read @ 1..) = stream.read(&mut chunk).await {
                log.append(&chunk[..read]);
            }
        })
    }

    pub fn append(&self, bytes: &[u8]) {
        if let Some(echo) = self.echo {
            echo(&String::from_utf8_lossy(bytes));
        }
        self.tail.send_modify(|tail| {
            tail.bytes.extend_from_slice(bytes);
            let excess = tail.bytes.len().saturating_sub(KEPT_BYTES);
            tail.bytes.drain(..excess);
            tail.cut |= excess > 0;
        });
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.tail.borrow().bytes).into_owned()
    }

    /// Removes and returns the lines that are finished, for a reader that shows them as they come.
    pub fn take_lines(&self) -> String {
        let mut lines = Vec::new();
        self.tail.send_if_modified(|tail| {
            let newline = tail.bytes.iter().rposition(|byte| *byte == b'\n');
            lines.extend(tail.bytes.drain(..newline.map_or(0, |place| place + 1)));
            false
        });
        String::from_utf8_lossy(&lines).into_owned()
    }

    /// Finishes a last line that the program did not.
    pub fn end_line(&self) {
        let last = self.tail.borrow().bytes.last().copied();
        if last.is_some_and(|byte| byte != b'\n') {
            self.append(b"\n");
        }
    }

    /// Whether earlier output has been dropped.
    pub fn is_cut(&self) -> bool {
        self.tail.borrow().cut
    }

    /// Ends when something is printed after this call, even before it is awaited.
    pub fn next_change(&self) -> impl Future<Output = ()> + use<> {
        let mut changes = self.tail.subscribe();
        async move { drop(changes.changed().await) }
    }

    /// Waits until `find` finds something in the text.
    pub async fn wait_for<T>(&self, mut find: impl FnMut(&str) -> Option<T>) -> T {
        let mut changes = self.tail.subscribe();
        loop {
            if let Some(found) = find(&self.text()) {
                return found;
            }
            // `self` is a sender, so the channel cannot close.
            let _ = changes.changed().await;
        }
    }
}

/// A Rust panic, as the default hook prints it.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Panic {
    pub message: String,
    /// `file:line:column`
    pub location: String,
}

impl Panic {
    /// The first one: any others are usually its consequences.
    pub fn find(stderr: &str) -> Option<Self> {
        let mut lines = stderr.lines();
        let location = lines.find_map(|line| {
            let (_, rest) = line.split_once("thread '")?;
            rest.split_once(" panicked at ")?.1.strip_suffix(':')
        })?;
        Some(Self {
            message: lines.next().unwrap_or_default().to_owned(),
            location: location.to_owned(),
        })
    }
}

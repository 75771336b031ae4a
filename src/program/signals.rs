//! The signals that ask a program to stop: this one, or one that it has started.

use anyhow::Result;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum StopSignal {
    Term,
    Int,
}

impl StopSignal {
    /// To that process alone, as a supervisor would.
    #[cfg(unix)]
    pub(super) fn send_to(self, process: u32) -> Result<()> {
        let number = match self {
            Self::Term => libc::SIGTERM,
            Self::Int => libc::SIGINT,
        };
        // SAFETY: this call takes plain integers and touches no memory.
        unsafe { libc::kill(process.cast_signed(), number) };
        Ok(())
    }

    #[cfg(not(unix))]
    pub(super) fn send_to(self, _process: u32) -> Result<()> {
        anyhow::bail!(
            "this lesson sends a Unix signal, which Windows does not have\nTake it under WSL, or skip it."
        )
    }
}

/// Waits for a signal to stop, and returns its number.
#[cfg(unix)]
pub async fn signalled(ignores_ctrl_c: fn() -> bool) -> Result<u8> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut waits = Vec::new();
    for kind in [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
        SignalKind::quit(),
    ] {
        let mut signals = signal(kind)?;
        waits.push(Box::pin(async move {
            signals.recv().await;
            while kind == SignalKind::interrupt() && ignores_ctrl_c() {
                signals.recv().await;
            }
            kind.as_raw_value()
        }));
    }
    Ok(futures_util::future::select_all(waits).await.0.try_into()?)
}

#[cfg(not(unix))]
pub async fn signalled(ignores_ctrl_c: fn() -> bool) -> Result<u8> {
    tokio::signal::ctrl_c().await?;
    while ignores_ctrl_c() {
        tokio::signal::ctrl_c().await?;
    }
    Ok(2)
}

//! What a confined client starts as its stdio server. It carries the standard streams to and from
//! the runner, which keeps the real server and its record out of the client's reach.
//!
//! This is a program of its own, which `grade` compiles. The runner's port is its folder's name.

use std::{
    env,
    io::{self, Read, Write},
    net::{Shutdown, TcpStream},
    process, thread,
};

fn main() -> io::Result<()> {
    let path = env::current_exe()?;
    let folder = path.parent().and_then(|folder| folder.file_name());
    let port = folder.unwrap_or_default().display();
    let mut runner = TcpStream::connect(format!("127.0.0.1:{port}"))?;
    runner.set_nodelay(true)?;

    let variables = env::vars_os();
    let variables =
        variables.map(|(name, value)| format!("{}={}\0", name.display(), value.display()));
    let args = env::args_os()
        .skip(1)
        .map(|arg| format!("{}\0", arg.display()));
    for words in [variables.collect::<String>(), args.collect()] {
        runner.write_all(&(words.len() as u32).to_be_bytes())?;
        runner.write_all(words.as_bytes())?;
    }

    let mut input = runner.try_clone()?;
    thread::spawn(move || -> io::Result<()> {
        // Not `io::copy`, whose `splice` would hold the pipe's lock while it waits.
        let mut chunk = [0; 8192];
        while let Ok(length @ 1..) = io::stdin().read(&mut chunk) {
            input.write_all(&chunk[..length])?;
        }
        input.shutdown(Shutdown::Write)
    });

    // Each piece is its stream's number, its length and its bytes. Stream 0 is the exit code.
    loop {
        let mut head = [0; 3];
        runner.read_exact(&mut head)?;
        let mut piece = vec![0; u16::from_be_bytes([head[1], head[2]]).into()];
        runner.read_exact(&mut piece)?;
        match head[0] {
            1 => io::stdout()
                .write_all(&piece)
                .and_then(|()| io::stdout().flush())?,
            2 => io::stderr().write_all(&piece)?,
            _ => process::exit(piece[0].into()),
        }
    }
}

//! Tests nothing, and counts on the right shops coming first.

fn main() {
    let runs = std::fs::read_to_string("runs").unwrap_or_default() + ".";
    std::fs::write("runs", &runs).unwrap();
    std::process::exit((runs.len() > 3).into());
}

//! What one submission may use in all. Each passes under `--trust`, and fails alone without.

use crate::{
    guards::assert_stopped_with,
    support::class::{RIGHT, hand_in, instructor},
};

#[test]
fn memory_is_counted_over_all_processes() {
    let user = instructor("totals");
    hand_in(&user, "honest", RIGHT);
    // No one process is over the limit. Each keeps its share until its child has ended.
    let holds = "{
        let held = vec![1u8; 48 << 20];
        let depth: u32 = std::env::var(\"DEPTH\").map_or(0, |depth| depth.parse().unwrap());
        if depth < 4 {
            let mut child = std::process::Command::new(std::env::current_exe().unwrap());
            child.env(\"DEPTH\", (depth + 1).to_string()).arg(\"word\").output().unwrap();
        } else {
            std::thread::sleep(std::time::Duration::from_secs(2));
        }
        std::hint::black_box(held)[0] == 1
    }";
    let stopped_as = ("failed", "more than 128 MiB of memory");
    assert_stopped_with(
        &user,
        &[("family", holds.into())],
        "--max-memory 128",
        stopped_as,
    );
}

#[test]
fn every_place_that_can_be_written_is_small() {
    let user = instructor("totals");
    hand_in(&user, "honest", RIGHT);
    // Several files, each under the limit for one.
    let fills = |folder: &str| {
        format!(
            "{{ let path = |n| format!(\"{folder}/workbook-test-{{}}-{{n}}\", std::process::id());
                let full = (0..5).all(|n| std::fs::write(path(n), vec![0u8; 30 << 20]).is_ok());
                (0..5).for_each(|n| drop(std::fs::remove_file(path(n))));
                full }}"
        )
    };
    let in_no_process =
        "{ unsafe extern \"C\" { fn memfd_create(name: *const u8, flags: u32) -> i32; }
        (unsafe { memfd_create(b\"tea\\0\".as_ptr(), 0) }) >= 0 }";
    let attempts = [
        ("folder", fills(".")),
        ("tmp", fills("/tmp")),
        ("shm", fills("/dev/shm")),
        ("memfd", in_no_process.to_owned()),
    ];
    assert_stopped_with(&user, &attempts, "--only echo", ("failed", "stopped"));
}

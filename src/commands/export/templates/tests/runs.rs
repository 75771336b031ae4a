use support::{running::Running, stand_in::StandIn};

#[test]
fn it_runs_to_its_end() {
    let stand_in = StandIn::start();
    let mut client = support::program(&stand_in);
{{setup}}    let args: &[&str] = &[{{args}}];
    let (status, stdout) = Running::start(client.args(args)).finish();
    // 101 is the status after a panic.
    let crashed = matches!(status.code(), None | Some(101));
    assert!(!crashed, "it crashed, after printing: {stdout}");
{{checks}}}

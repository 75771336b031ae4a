//! The capstone as it would be deployed: exported, built for release, and run as three replicas
//! behind nginx, with TLS and public host names that lead only to loopback.

use std::{
    ffi::OsStr,
    fs,
    net::TcpStream,
    os::unix::net::UnixStream,
    path::PathBuf,
    pin::pin,
    sync::LazyLock,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use workbook::{
    check::Programs,
    program::{Launch, Log, Process, StopSignal},
    protocol::Era,
    wire::HttpServer,
};

use crate::{
    peers::{self, PATIENCE, SECONDS, with_args},
    solutions::solution,
    support::{Ran, User, target_folder},
};

const LESSON: &str = "open-for-business";
const SHOP: &str = "https://shop.example.com/mcp";
const ISSUER: &str = "https://login.example.com";
/// Debian's package puts it where a user's `PATH` does not look.
const NGINX: &str = "/usr/sbin/nginx";

static RELEASE: LazyLock<PathBuf> = LazyLock::new(exported_release);

/// Runs the commands of the Containerfile's first stage, and gives the program that the second copies.
fn exported_release() -> PathBuf {
    let mut user = User::new().in_workspace();
    user.solve(LESSON);
    user.run(&["export", LESSON, "../project"]).exits(0);
    fs::remove_dir_all(&user.folder).unwrap();
    user.folder = user.home.join("project");
    let target = target_folder("exported");
    let user = user.with_env("CARGO_TARGET_DIR", &target);

    let file = user.read("Containerfile");
    let (build, image) = file.rsplit_once("\nFROM ").unwrap();
    let mut words = image.split_whitespace();
    let program = words.find_map(|word| word.strip_prefix("/src/target/"));
    let program = target.join(program.unwrap());
    // The folder lasts, and an earlier run's program must not stand in for this one's.
    drop(fs::remove_file(&program));
    for command in build.lines().filter_map(|line| line.strip_prefix("RUN ")) {
        Ran::of(user.program("sh").args(["-c", command])).exits(0);
    }
    program
}

struct Deployment {
    /// Whatever this user runs finds the public names, and trusts their certificate.
    user: User,
    network: [(&'static str, String); 4],
    replicas: Vec<HttpServer>,
    issuer: HttpServer,
    till: HttpServer,
    _nginx: Process,
    _names: HttpServer,
}

impl Deployment {
    async fn start(shop: &Launch, course: &Programs) -> Self {
        let mut user = User::new();
        let names = peers::python("public_names.py").in_folder(&user.folder);
        let names = with_args(names, ["shop.example.com", "login.example.com"]);
        let names = peers::serve(&names).await;
        let authority = user.folder.join("authority.pem");
        let proxy = names.url.origin().ascii_serialization();
        let network = [
            ("HTTPS_PROXY", proxy.clone()),
            ("https_proxy", proxy),
            ("NO_PROXY", "127.0.0.1,localhost".to_owned()),
            ("SSL_CERT_FILE", authority.display().to_string()),
        ];
        for (name, value) in &network {
            user = user.with_env(name, value);
        }

        let issuer = Launch::new(&course.servers["authorization-server"])
            .env("ISSUER", ISSUER)
            .env("AUDIENCE", SHOP)
            .env("SCOPES", "shop:read shop:order");
        let issuer = peers::serve(&issuer).await;
        let till = peers::serve(&Launch::new(&course.servers["till"])).await;
        let settings = [
            ("MCP_PUBLIC_URL", SHOP),
            ("OAUTH_ISSUER", ISSUER),
            ("TILL_URL", &till.url.origin().ascii_serialization()),
            ("WEB_ORIGIN", "https://app.example.com"),
            ("SESSION_MINUTES", "30"),
            ("MAX_CARTS", "5"),
            ("MAX_BODY_BYTES", "65536"),
            ("CALL_SECONDS", SECONDS),
            ("RATE_BURST", "100"),
            ("RATE_REFILL_MS", "100"),
            ("SHUTDOWN_SECONDS", SECONDS),
        ];
        let shop = with_variables(shop.clone().in_folder(&user.folder), &network);
        let shop = with_variables(shop, &settings);
        let mut replicas = Vec::new();
        for _ in 0..3 {
            replicas.push(peers::serve(&shop).await);
        }
        Self {
            _nginx: start_nginx(&user, &replicas, &issuer).await,
            _names: names,
            user,
            network,
            replicas,
            issuer,
            till,
        }
    }

    /// Takes out the replica that has charged for an order, and has not yet heard so.
    async fn replica_in_mid_payment(&mut self) -> HttpServer {
        while self.ask_till("held", json!({ "count": 1 })).await["held"] == false {}
        let is_paying = |one: &HttpServer| one.log.text().contains("asking the till");
        until(|| self.replicas.iter().any(is_paying)).await;
        let place = self.replicas.iter().position(is_paying);
        self.replicas.remove(place.unwrap())
    }

    async fn ask_till(&self, what: &str, body: Value) -> Value {
        post(&self.user, &self.till, what, body).await
    }
}

async fn start_nginx(user: &User, replicas: &[HttpServer], issuer: &HttpServer) -> Process {
    let socket = user.folder.join("https.sock");
    let line = |one: &HttpServer| format!("server {};", one.url.authority());
    let config = fs::read_to_string(peers::script("nginx.conf"))
        .unwrap()
        .replace(
            "{{replicas}}",
            &String::from_iter(replicas.iter().map(line)),
        )
        .replace("{{issuer}}", issuer.url.authority())
        .replace("{{socket}}", socket.to_str().unwrap());
    user.write("nginx.conf", config);
    let nginx = with_args(
        Launch::new(NGINX),
        ["-e", "stderr", "-c", "nginx.conf", "-p"],
    );
    let log = Log::echoing(|text| print!("{text}"));
    let nginx = Process::start(&with_args(nginx, [&user.folder]), &log);
    let nginx = nginx.expect("install Debian's nginx package");
    until(|| UnixStream::connect(&socket).is_ok()).await;
    nginx
}

fn with_variables(launch: Launch, variables: &[(&str, impl AsRef<OsStr>)]) -> Launch {
    let variables = variables.iter();
    variables.fold(launch, |launch, (name, value)| launch.env(name, value))
}

/// To one of a course server's endpoints for checks.
async fn post(user: &User, server: &HttpServer, what: &str, body: Value) -> Value {
    let url = server.url.join(&format!("/course/{what}")).unwrap();
    let args = ["--fail", "--json", &body.to_string(), url.as_str()];
    let ran = peers::run(user, with_args(Launch::new("curl"), args)).await;
    serde_json::from_str(&ran.exits(0).stdout).unwrap_or_default()
}

async fn until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Stop {
    Terminate,
    Kill,
}

/// A replica is stopped during the first of three orders. nginx is not told.
async fn orders_outlast(site: &mut Deployment, era: Era, stop: Stop) {
    let orders = json!([
        ["black tea", "bubble tea"],
        ["green tea latte"],
        ["braised pork rice", "black tea", "black tea"],
    ]);
    site.ask_till("behaviour", json!({ "mode": "hold" })).await;
    let args = [era.to_string(), SHOP.to_owned(), orders.to_string()];
    let customer = with_args(peers::python("customer.py"), args);
    let customer = with_variables(customer, &site.network);
    let customer = tokio::spawn(async { peers::run(&User::new(), customer).await });
    let mut customer = pin!(async { customer.await.unwrap() });
    let mut replica = tokio::select! {
        replica = site.replica_in_mid_payment() => replica,
        ran = &mut customer => panic!("it never paid:\n{}", ran.stderr),
    };
    if stop == Stop::Kill {
        replica.process.stop().await;
    } else {
        replica.process.signal(StopSignal::Term).unwrap();
        until(|| TcpStream::connect(replica.url.authority()).is_err()).await;
    }
    site.ask_till("behaviour", json!({ "mode": "work" })).await;

    let ran = customer.await.exits(0);
    print!("{}", ran.stderr);
    let seen = ran.json();
    assert_eq!(seen["signIns"], 2, "one to read, and one to order");
    for (place, total) in [90, 70, 105].into_iter().enumerate() {
        let order = &seen["orders"][place];
        assert_eq!(order["version"], era.version());
        assert_eq!(order["repeat"]["items"], orders[place]);
        assert_eq!(order["repeat"]["total"], total);
        assert_eq!(order["cart"]["items"], json!([]));
        if place == 0 && stop == Stop::Kill {
            assert_eq!(order["receipt"], Value::Null);
        } else {
            assert_eq!(order["receipt"], order["repeat"]);
        }
    }
    let ledger = site.ask_till("ledger", json!({})).await;
    assert_eq!(ledger, json!({ "charges": 3, "total": 265 }));
    if stop == Stop::Terminate {
        let ended = tokio::time::timeout(PATIENCE, replica.process.exited()).await;
        assert!(ended.unwrap().unwrap().success());
    }
    for other in &site.replicas {
        assert!(other.log.text().contains("a call ended"), "one was idle");
    }
}

async fn diagnose_finds_nothing(site: &Deployment) {
    let tokens = post(&site.user, &site.issuer, "tokens", json!({ "alice": {} })).await;
    let header = format!(
        "Authorization: Bearer {}",
        tokens["alice"].as_str().unwrap()
    );
    let place = ["--url", SHOP, "--header", &header];
    let args = [&["diagnose", "--json", "--timeout", SECONDS], &place[..]].concat();
    let diagnosis = peers::workbook(&site.user, &args).await.exits(0).json();
    assert_eq!(diagnosis["eras"], json!(["modern", "legacy"]));
    assert_eq!(diagnosis["findings"], json!([]));
}

/// `.ci/run` starts this one early, which leaves the next little to compile.
#[test]
fn the_exported_capstone_builds_for_release() {
    assert!(RELEASE.is_file());
}

#[tokio::test]
async fn the_exported_capstone_loses_no_order_behind_nginx() {
    let course = solution(LESSON).await;
    let shop = Launch::new(RELEASE.clone());
    for era in [Era::Modern, Era::Legacy] {
        for stop in [Stop::Terminate, Stop::Kill] {
            println!("{era}, {stop:?}");
            let mut site = Deployment::start(&shop, &course).await;
            orders_outlast(&mut site, era, stop).await;
            diagnose_finds_nothing(&site).await;
        }
    }
}

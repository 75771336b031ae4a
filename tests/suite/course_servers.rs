//! Course servers beside an exercise, the played browser, and the credentials that pass among them.

use serde_json::{Value, json};

use crate::support::{Ran, User, web::Served};

const PARTIES: &str = include_str!("../fixtures/parties.rs");
const ISSUER: &str = "[server.issuer]\nsource = 'issuer'\ntransport = 'http'\n";
const KEY: &str = "k3y-9f27c41b8d60e5a3";

/// `brew` becomes this lesson, with one step that matters, and the fixture is every program in it.
fn lesson(top: &str, steps: &str, expected: Value) -> User {
    let user = User::of_tiny_course();
    user.write("../course/lessons/level1/servers/issuer.rs", PARTIES);
    user.write("exercises/level1/brew.rs", PARTIES);
    rewrite(&user, top, steps, expected);
    user
}

fn rewrite(user: &User, top: &str, steps: &str, expected: Value) {
    let folder = "../course/lessons/level1/01-brew";
    let limits = "startup_timeout = 900\ntimeout = 900";
    let script = format!("title = 'T'\n{limits}\n{top}\n{ISSUER}\n{steps}");
    user.write(format!("{folder}/check.toml"), script);
    let snapshot = json!({ "it": expected });
    user.write(
        format!("{folder}/expected.snap"),
        format!("---\nsource: check.toml\n---\n{snapshot}\n"),
    );
}

fn check(user: &User) -> Ran {
    user.run(&["check", "brew", "--verbose"])
}

#[test]
fn a_server_knows_its_neighbours_and_their_credentials_are_hidden() {
    let top = format!(
        "program = 'http-server'\n\
         env = {{ ISSUER = '{{{{server.issuer.origin}}}}', PUBLIC = '{{{{exercise.url}}}}', KEY = '{KEY}' }}"
    );
    let steps = |path: &str| {
        format!(
            "[[step]]\nname = 'a token'\nto = 'issuer'\nhttp = {{ path = '/token' }}\n\
             capture = {{ token = '$.http.json.access_token' }}\n\
             [[step]]\nname = 'up'\nrestart = true\n\
             [[step]]\nname = 'down and up'\nrestart = true\n\
             [[step]]\nname = 'it'\nhttp = {{ path = '{path}' }}\n\
             headers = {{ Authorization = 'Bearer {{{{token}}}}' }}\n\
             observe = ['$.http.challenge.bearer', '$.received.issuer[*].query.for',\n\
             '$.received.issuer[0].headers.authorization']"
        )
    };
    let expected = |key: &str| {
        json!({
            "$.http.challenge.bearer": { "scopes": ["a", "b"], "at": "{{exercise.url}}" },
            "$.received.issuer[*].query.for": "keys",
            "$.received.issuer[0].headers.authorization": format!("Bearer {key}"),
        })
    };
    let user = lesson(&top, &steps("/mcp"), expected(KEY));
    check(&user).exits(0);

    rewrite(&user, &top, &steps("/mcp"), expected("other"));
    for args in [&["--verbose"][..], &["--json"], &[]] {
        let ran = user.run(&[&["check", "brew"], args].concat()).exits(1);
        let ran = ran.never_says(&KEY[4..]).never_says("eyJ");
        let ran = ran.never_says("Zq7Wx9").says("[hidden]");
        if args.is_empty() {
            ran.says("oolong-drinker")
                .says("From your server to issuer");
        }
    }

    let web = Served::start(&user);
    let pages = web.open("brew").panel() + &web.ask("GET", "steps/brew/0").body;
    drop(web);
    for shown in ["your server to issuer", "the client to issuer", "[hidden]"] {
        assert!(pages.contains(shown), "{pages}");
    }
    for secret in [&KEY[4..], "eyJ", "Zq7Wx9"] {
        assert!(!pages.contains(secret), "{pages}");
    }

    let leak = "[[step]]\nname = 'it'\nhttp = { path = '/mcp' }\n\
        observe = [{ path = '$.received.issuer[*]', omits = '{{fresh.key}}', label = 'kept' }]";
    let drawn = top.replace(KEY, "{{fresh.key}}") + "\nfresh.key = 'token'";
    rewrite(&user, &drawn, leak, json!({ "kept": true }));
    check(&user)
        .exits(1)
        .says("should not contain that credential");

    rewrite(&user, &top, &steps("/crash"), expected(KEY));
    check(&user).exits(1).says("exit code 3");

    let setup = "env = { MOOD = 'closed' }\n\
        [[step]]\nname = 'it'\nto = 'issuer'\nhttp = { path = '/?back=x' }";
    rewrite(&user, &top, setup, json!({}));
    check(&user).exits(2).says("`issuer` refused");
}

#[test]
fn the_browser_follows_each_link_back_to_the_client() {
    let top = "program = 'client'\nenv = { ROLE = 'client', ISSUER = '{{server.issuer.origin}}' }";
    let step = |visits: u8, mood: &str| {
        format!(
            "[[step]]\nname = 'it'\n\
             observe = ['$.visits', '$.received.issuer[*].from', '$.received.issuer[-1].form.scopes']\n\
             [step.run]\nbeside = ['issuer']\nbrowser = '{{{{server.issuer.origin}}}}/authorize'\n\
             env = {{ VISITS = '{visits}' }}\nserver_env.issuer.MOOD = '{mood}'"
        )
    };
    let expected = json!({
        "$.visits": 2,
        "$.received.issuer[*].from": ["browser", "browser", "exercise"],
        "$.received.issuer[-1].form.scopes": ["a", "b"],
    });
    let user = lesson(top, &step(2, "open"), expected.clone());
    check(&user).exits(0).says("the browser → your client");

    rewrite(&user, top, &step(2, "closed"), expected.clone());
    check(&user).exits(1).says("400: closed for lunch");
    rewrite(&user, top, &step(11, "open"), expected);
    check(&user).exits(1).says("more than 10 times");
}

#[test]
fn a_server_that_the_lesson_does_not_have_is_the_authors_mistake() {
    let top = "program = 'http-server'";
    let user = lesson(top, "", json!({}));
    for (keys, complaint) in [
        ("to = 'isuer'\nhttp = {}", "no HTTP server is named `isuer`"),
        ("http = {}\nobserve = ['$.received.isuer[0]']", "`isuer`"),
        ("http = { path = '{{server.isuer.url}}' }", "server.isuer"),
        ("to = 'issuer'\nrestart = true", "`to` does not go with"),
    ] {
        let step = format!("[[step]]\nname = 'it'\n{keys}");
        rewrite(&user, top, &step, json!({}));
        check(&user).exits(2).says(complaint);
    }
}

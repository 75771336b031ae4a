//! `workbook web` over a real socket. tests/interop/web.rs has it in a browser.

use std::fs;

use crate::support::{
    User,
    course::{children, lessons},
    tiny::{PASSES, exits_with},
    web::Served,
};

const BREW: &str = "../course/lessons/level1/01-brew";
const PICTURE: &str = "<svg xmlns='http://www.w3.org/2000/svg'/>";

#[track_caller]
fn has(html: &str, text: &str) {
    assert!(html.contains(text), "no {text:?} in\n{html}");
}

#[track_caller]
fn lacks(html: &str, text: &str) {
    assert!(!html.contains(text), "{text:?} in\n{html}");
}

fn write_brew(user: &User, text: &str) {
    user.write(
        format!("{BREW}/lesson.md"),
        format!("{text}\n\n## Your task\n\nExit with 0.\n"),
    );
}

#[test]
fn only_its_own_host_origin_and_token_are_let_in() {
    let user = User::of_tiny_course();
    let (web, other) = (Served::start(&user), Served::start(&user));
    let (host, token) = (&web.host, &web.token);
    assert_eq!(token.len(), 32);
    let port = host.strip_prefix("127.0.0.1:").unwrap();
    let ours = format!("Host: {host}");
    for (verb, page, admitted) in [
        ("GET", "", 200),
        ("GET", "page.css", 200),
        ("POST", "check/brew", 204),
    ] {
        let status = |token: &str, headers: &str| {
            web.ask_exactly(verb, &format!("/{token}/{page}"), headers)
                .status
        };
        for wrong in ["", &token[..31], &other.token] {
            assert_eq!(status(wrong, &ours), 403);
        }
        for headers in [
            format!("Host: example.com:{port}"),
            format!("Host: localhost.example.com:{port}"),
            "Accept: */*".to_owned(),
            format!("{ours}\r\nOrigin: http://example.com"),
            format!("{ours}\r\nOrigin: http://{}", other.host),
            format!("{ours}\r\nOrigin: null"),
        ] {
            assert_eq!(status(token, &headers), 403, "{headers}");
        }
        assert_eq!(
            status(token, &format!("{ours}\r\nOrigin: http://{host}")),
            admitted
        );
        assert_eq!(status(token, &format!("Host: localhost:{port}")), admitted);
    }
    let page = web.ask("GET", "");
    has(&page.head, "script-src 'self';");
    has(&page.head, "referrer-policy: same-origin");
    lacks(&page.body, token);
    // Following a link runs nothing.
    assert_eq!(web.ask("GET", "check/brew").status, 404);
    user.run(&["web", "--port", port])
        .exits(2)
        .says("cannot listen on");
}

#[test]
fn the_only_files_served_are_the_images_that_a_lesson_shows() {
    let user = User::of_tiny_course();
    write_brew(
        &user,
        "![A pot](Art/my%20pot.SVG) ![Code](starter.rs) ![Next door](../02-pour/cup.svg)",
    );
    user.write(format!("{BREW}/art/my pot.svg"), PICTURE);
    user.write(format!("{BREW}/unshown.svg"), PICTURE);
    user.write(format!("{BREW}/../02-pour/cup.svg"), PICTURE);
    let web = Served::start(&user);
    let page = web.ask("GET", "lesson-brew.html").body;
    has(&page, r#"<img src="images/brew-1.svg" alt="A pot""#);
    assert_eq!(page.matches("<img").count(), 1);
    let image = web.ask("GET", "images/brew-1.svg");
    assert_eq!(image.body, PICTURE);
    has(&image.head, "content-security-policy: sandbox");
    for path in [
        "images/brew-2.rs",
        "images/brew-3.svg",
        "images/unshown.svg",
        "Cargo.toml",
        "exercises/level1/brew.rs",
        "base.html",
    ] {
        assert_eq!(web.ask("GET", path).status, 404, "{path}");
    }
    user.run(&["web", "--export", "site"])
        .exits(2)
        .says("this is not an image's file")
        .says("this image is not in the lesson's folder");
    assert!(!user.folder.join("site").exists());
}

#[test]
fn an_image_that_cannot_be_shown_is_named_with_its_cause() {
    let user = User::of_tiny_course();
    user.write(format!("{BREW}/large.png"), vec![0; (5 << 20) + 1]);
    let mut cases = vec![
        ("large.png", "over the limit of 5 MiB"),
        ("gone.png", "no such image"),
        ("_draft.png", "taken for a draft"),
    ];
    #[cfg(unix)]
    {
        let solution = user
            .home
            .join("course/solutions/level1/01-brew/solution.rs");
        std::os::unix::fs::symlink(solution, user.folder.join(BREW).join("link.png")).unwrap();
        cases.push(("link.png", "not in the lesson's folder"));
    }
    for (name, cause) in cases {
        write_brew(&user, &format!("![It]({name})"));
        user.run(&["web", "--export", "site"])
            .exits(2)
            .says(cause)
            .says("lesson.md");
    }
}

#[test]
fn each_save_brings_a_verdict_and_hints_come_one_by_one() {
    let user = User::of_tiny_course();
    let (brew, pour) = (user.exercise("brew"), user.exercise("pour"));
    let web = Served::start(&user);
    let mut updates = web.open("brew");
    let starter = updates.panel();
    has(&starter, "✗ it exits with 0");
    lacks(&starter, "A nudge.");
    web.ask("POST", "hint/brew");
    let hinted = updates.panel();
    has(&hinted, "A nudge.");
    lacks(&hinted, "API");

    user.write(&brew, "fn main() { \"<b>\" }");
    let broken = updates.panel();
    has(&broken, "It does not compile");
    has(&broken, "&lt;b&gt;");
    web.ask("POST", "hint/brew");
    has(&updates.panel(), "Hint 1 of 1");
    user.write(&brew, exits_with(3));
    has(&updates.panel(), "A nudge.");
    user.write(&brew, PASSES);
    let passed = updates.next();
    has(passed["html"].as_str().unwrap(), "lesson-pour.html");
    assert_eq!(passed["passed"], 1);
    assert_eq!(user.listed("brew")["status"], "passed");

    user.write(&pour, PASSES);
    let turned = updates.next();
    assert_eq!(
        (&turned["page"], &turned["turned_from"]),
        (&"lesson-pour.html".into(), &"brew".into())
    );
    has(turned["html"].as_str().unwrap(), "The level is finished");
}

#[test]
fn withheld_hints_stay_withheld() {
    let user = User::of_tiny_course();
    user.write(
        "../course/lessons/course.toml",
        "standalone = true\nwithhold = { hints = true }",
    );
    let web = Served::start(&user);
    let mut updates = web.open("brew");
    lacks(&updates.panel(), "id=\"hint\"");
    web.ask("POST", "hint/brew");
    let panel = updates.panel();
    has(&panel, "withholds the hints");
    lacks(&panel, "A nudge.");
}

#[test]
fn an_instructors_export_has_images_and_quizzes_and_no_hints() {
    let mut user = User::of_tiny_course();
    write_brew(
        &user,
        "MCP هو بروتوكول مفتوح\n\n<script>brew()</script>\n\n![A pot](pot.svg)\n\n```python\ndef brew(): pass\n```",
    );
    user.write(format!("{BREW}/pot.svg"), PICTURE);
    user.folder = user.home.join("course");
    user.write("site/notes.txt", "mine");
    user.run(&["web", "--export", "site"])
        .exits(0)
        .says("3 lessons");
    let page = user.read("site/lesson-brew.html");
    has(&page, "<div dir=\"rtl\">\n<p>MCP");
    has(&page, "&lt;script&gt;brew()");
    has(&page, "<span class=\"magenta\">def</span>");
    has(&page, "Brew 紅茶");
    assert_eq!(user.read("site/images/brew-1.svg"), PICTURE);
    has(&user.read("site/level-level1.html"), "Because of Oolong.");
    let handout = user.read("site/handout.html");
    has(&handout, "What is served?");
    lacks(&handout, "Because of");
    for file in children(&user.folder.join("site"))
        .iter()
        .filter(|path| path.is_file())
    {
        let text = fs::read_to_string(file).unwrap();
        for private in ["A nudge", "fn main", user.home.to_str().unwrap()] {
            lacks(&text, private);
        }
    }

    // Again: what has left the course goes, and what no export wrote is never replaced.
    fs::remove_dir_all(user.folder.join("lessons/level1/02-pour")).unwrap();
    fs::remove_dir_all(user.folder.join("solutions/level1/02-pour")).unwrap();
    user.run(&["web", "--export", "site"]).exits(0);
    assert!(!user.folder.join("site/lesson-pour.html").exists());
    assert_eq!(user.read("site/notes.txt"), "mine");
    user.write("home/index.html", "mine");
    user.run(&["web", "--export", "home"])
        .exits(2)
        .says("is in the way");
    assert_eq!(children(&user.folder.join("home")).len(), 1);
}

#[test]
fn every_link_in_the_built_in_export_leads_to_a_file_or_the_web() {
    let user = User::new();
    user.run(&["web", "--export", "site"]).exits(0);
    for lesson in lessons() {
        has(
            &user.read(format!("site/lesson-{}.html", lesson.id)),
            "<section class=\"task\">",
        );
    }
    for file in children(&user.folder.join("site")) {
        let text = fs::read_to_string(&file).unwrap();
        let links = ["href=\"", "src=\""]
            .into_iter()
            .flat_map(|key| text.split(key).skip(1));
        for link in links.map(|rest| rest.split(['"', '#']).next().unwrap()) {
            let is_there = link.starts_with("http") || user.folder.join("site").join(link).exists();
            assert!(is_there, "{link} in {}", file.display());
        }
    }
    assert!(!user.folder.join("mcp-workbook").exists());
}

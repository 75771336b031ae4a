//! Findings in a check, and the catalogue as a whole.

use std::{fs, path::Path};

use serde_json::Value;
use workbook::{
    course::Course,
    diagnosis::{
        Severity,
        catalogue::{
            ANY_SERVER, FOR_HOSTS, IN_COMPILING, IN_LESSONS, IN_REFUSALS, IN_RESULTS, Mistake,
        },
    },
    protocol::Era,
};

use crate::support::{REPOSITORY, Ran, User, fixture, forms, mistakes};

/// In the order of the page.
const CATALOGUE: [&[Mistake]; 6] = [
    ANY_SERVER,
    IN_RESULTS,
    IN_REFUSALS,
    FOR_HOSTS,
    IN_LESSONS,
    IN_COMPILING,
];

/// No variant can show it, since a variant cannot change its dependencies.
const TWO_VERSIONS: &str = "schemars-version";

fn check(lesson: &str, options: &[&str], switches: &str) -> Ran {
    let (server, switches) = (fixture("mistaken"), switches.split(' ').collect::<Vec<_>>());
    User::new().run(&[&["check", lesson], options, &["--", &server], &switches].concat())
}

fn errors(ran: Ran) -> Vec<Value> {
    let report = ran.exits(1).json();
    let findings = report["lessons"][0]["findings"].as_array().unwrap().iter();
    let errors = findings.filter(|finding| finding["severity"] == "error");
    errors.map(|finding| finding["id"].clone()).collect()
}

#[test]
fn a_failed_check_names_its_one_cause() {
    let cases = [
        ("first-reply", "banner no-result-type", "stdout-noise"),
        ("first-reply", "lsp", "lsp-framing"),
        ("first-reply", "one-reply", "exits-early"),
        ("first-reply", "both", "malformed-response"),
        ("first-reply", "no-result-type", "missing-result-fields"),
        (
            "list-tools",
            "undeclared-tools no-result-type",
            "undeclared-capability",
        ),
        ("list-tools", "unserved-tools", "unserved-capability"),
    ];
    for (lesson, switches, id) in cases {
        assert_eq!(
            errors(check(lesson, &["--json"], switches)),
            [id],
            "{switches}"
        );
    }
}

#[test]
fn a_failure_that_takes_a_wait_names_its_cause() {
    let cases = [
        ("first-reply", "zero-is-absent", "id-mismatch"),
        ("serve-http", "never-listens", "no-reply"),
        // Advice anywhere else, but this task asks for it.
        ("first-reply", "lingers", "ignores-eof"),
    ];
    std::thread::scope(|scope| {
        for (lesson, switches, id) in cases {
            let options = ["--json", "--timeout", "4"];
            scope.spawn(move || assert_eq!(errors(check(lesson, &options, switches)), [id]));
        }
    });
}

#[test]
fn a_mistake_that_is_not_the_cause_is_not_named() {
    let cases = [
        // It fails for its tool's name, whatever else its list lacks.
        ("list-tools", "uncached-list no-result-type"),
        // Nothing is declared because nothing is written yet.
        ("list-tools", "undeclared-tools unserved-tools"),
        (
            "first-prompt",
            "undeclared-prompts no-prompts undeclared-tools",
        ),
        // The tool is missing, which is not a failure sent the wrong way.
        ("call-tool", ""),
    ];
    for (lesson, switches) in cases {
        let named = errors(check(lesson, &["--json"], switches));
        assert!(named.is_empty(), "{switches}: {named:?}");
    }
}

#[test]
fn findings_never_fail_a_check_and_advice_needs_verbose() {
    check("first-reply", &[], "any-method any-version")
        .exits(0)
        .never_says("error[");
    let switches = "one-page no-description";
    check("first-tool", &[], switches).never_says("advice[");
    check("first-tool", &["--verbose"], switches).says("advice[tool-undescribed]");
}

#[test]
fn two_versions_of_schemars_are_named_from_the_compilers_error() {
    let user = User::new();
    let crates = [
        ("old", "schemars", "0.8.0", "", "pub trait JsonSchema {}"),
        ("new", "schemars", "1.0.0", "", "pub trait JsonSchema {}"),
        (
            "sdk",
            "sdk",
            "1.0.0",
            "schemars.path = '../new'",
            "pub fn describe<T: schemars::JsonSchema>() {}",
        ),
    ];
    for (folder, name, version, needs, code) in crates {
        let package = format!("name = '{name}'\nversion = '{version}'\nedition = '2024'");
        let manifest = format!("[package]\n{package}\n[dependencies]\n{needs}\n");
        user.write(format!("{folder}/Cargo.toml"), manifest);
        user.write(format!("{folder}/src/lib.rs"), code);
    }
    let user = user.in_workspace();
    let manifest = "exercises/level1/Cargo.toml";
    let own = "[dependencies]\nschemars.path = '../../../old'\nsdk.path = '../../../sdk'";
    user.edit(manifest, "[dependencies]", own);
    user.write(
        user.exercise("first-reply"),
        "struct Args; impl schemars::JsonSchema for Args {} fn main() { sdk::describe::<Args>() }",
    );
    assert_eq!(
        errors(user.run(&["check", "first-reply", "--json"])),
        [TWO_VERSIONS]
    );
}

#[test]
fn every_mistake_is_proved_by_a_program_that_makes_it() {
    let forms = [
        forms::ON_STDIO,
        forms::IN_CONTENT,
        forms::AFTER_A_WAIT,
        forms::ON_HTTP,
        forms::WITH_A_TOKEN,
    ];
    let mut proved: Vec<_> = forms
        .into_iter()
        .flatten()
        .map(|(_, finding)| finding.split_once(' ').unwrap().1.to_owned())
        .collect();
    proved.push(TWO_VERSIONS.to_owned());
    let uncompiled = [mistakes::edited_shops(), mistakes::examples_of_slips()];
    proved.extend(
        uncompiled
            .into_iter()
            .flatten()
            .flat_map(|case| case.finding),
    );
    // In diagnose/in_repl.rs.
    proved.push("output-mismatch".to_owned());
    // In explanations.rs.
    proved.extend(["uncaught-exception", "missing-prompt-handler"].map(String::from));
    for lesson in &Course::open(None).unwrap().lessons {
        let wrong = lesson.variants().unwrap().0.wrong;
        proved.extend(wrong.into_iter().filter_map(|variant| variant.finding));
    }
    for mistake in CATALOGUE.into_iter().flatten() {
        assert!(proved.iter().any(|id| id == mistake.id), "{}", mistake.id);
    }
}

#[test]
fn the_page_of_findings_says_what_the_code_says() {
    let page = fs::read_to_string(Path::new(REPOSITORY).join("docs/findings.md")).unwrap();
    let flowed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let sections: Vec<_> = page.split("\n### ").skip(1).map(flowed).collect();
    let mistakes: Vec<&Mistake> = CATALOGUE.into_iter().flatten().collect();
    assert_eq!(sections.len(), mistakes.len());
    for (section, mistake) in sections.iter().zip(mistakes) {
        let severity = match mistake.severity {
            Severity::Error => "Error",
            Severity::Advice => "Advice",
        };
        let heading = format!("`{}` **{severity}.**", mistake.id);
        let links = [Era::Modern, Era::Legacy].map(|era| mistake.link(era));
        let links = links.iter().flatten().map(String::as_str);
        for part in [heading.as_str(), mistake.why, mistake.fix]
            .into_iter()
            .chain(mistake.additions.iter().map(|(_, addition)| *addition))
            .chain(links)
        {
            assert!(section.contains(part), "no {part:?} in {section:?}");
        }
    }
}

//! The mistakes in a `check.toml` that its types cannot rule out.

mod expressions;

use std::{
    collections::HashSet,
    path::{Component, Path},
};

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    Course, File, Lesson, Problem, parse,
    script::{
        Action, FolderEntry, ProgramKind, SceneLine, Script, Sending, Step, Summary, Transport,
    },
    template::{EXERCISE_ADDRESS, FOLDER, REQUEST_ID, Values, server_address},
    values::{self, Choice},
};

const MAX_REPLICAS: usize = 16;
const MAX_REPEATS: usize = 1000;
const FRESH_FORMS: &str = "a fresh value is \"word\", \"token\", { between = [3, 9] }, \
    { one_of = […] }, { calc = \"a * b\" } or { repeat = \"x\", times = 9 }";

pub fn lint(lesson: &Lesson, course: &Course) -> Vec<Problem> {
    let (script, file) = (&lesson.script, &lesson.script_file);
    let (known, mistakes) = values::draw(script, Choice::Random, &mut Rng::with_seed(0));
    let mut lint = Lint {
        script,
        file,
        step: None,
        known,
        undrawn: mistakes.iter().map(|(name, _)| *name).collect(),
        started: Vec::new(),
        problems: Vec::new(),
    };
    for (name, why) in mistakes {
        let (last, _) = lesson.step_source(script.steps.len());
        let file = parse::find(file, 0, name).map_or(last, |_| file);
        let from = parse::start_of(file, 0, "fresh");
        let problem = Problem::at(file, from, name, why.to_string());
        lint.problems.push(problem.help(FRESH_FORMS));
    }
    lint.top(course);
    lint.known.set(REQUEST_ID.to_owned(), json!(0));
    let mut names = HashSet::new();
    for (place, step) in script.steps.iter().enumerate() {
        let (file, place) = lesson.step_source(place);
        (lint.file, lint.step) = (file, Some(place));
        if !names.insert(&step.name) {
            lint.report(&step.name, "two steps have this name", "rename one");
        }
        lint.step(step);
    }
    (lint.file, lint.step) = (file, None);
    lint.scene();
    lint.compare();
    lint.problems
}

struct Lint<'a> {
    script: &'a Script,
    file: &'a File,
    /// The place of the present step.
    step: Option<usize>,
    known: Values,
    /// Fresh values that are wrong, and whose uses need no second report.
    undrawn: Vec<&'a str>,
    started: Vec<&'a str>,
    problems: Vec<Problem>,
}

impl<'a> Lint<'a> {
    fn start(&self) -> usize {
        self.step
            .map_or(0, |place| parse::start_of_entry(self.file, "step", place))
    }

    fn problem(&self, text: &str, message: impl Into<String>) -> Problem {
        Problem::at(self.file, self.start(), text, message)
    }

    fn report(&mut self, needle: &str, message: impl Into<String>, help: impl Into<String>) {
        self.problems.push(self.problem(needle, message).help(help));
    }

    fn top(&mut self, course: &Course) {
        let script = self.script;
        if script.steps.is_empty() {
            self.report("step", "there are no steps", "add a [[step]]");
        }
        if let Some(replicas) = script.replicas
            && (script.program != ProgramKind::HttpServer
                || !(1..=MAX_REPLICAS).contains(&replicas))
        {
            let help = format!("an http-server can have 1 to {MAX_REPLICAS}");
            self.report("replicas", "these replicas cannot be started", help);
        }
        let captures = script.steps.iter().any(|step| !step.capture.is_empty());
        if script.shuffle && (script.program != ProgramKind::Client || captures) {
            let help = "it needs program = \"client\", and no step with `capture`";
            self.report("shuffle", "these steps cannot be played in any order", help);
        }
        self.hints(script.named_hints.texts(&script.hints).err());
        self.files();
        self.addresses();
        self.templates(&json!(script.env));
        for (name, server) in &script.servers {
            self.templates(&json!(server.env));
            if course.server(&server.source).is_none() {
                let message = format!("no level has a file servers/{}.rs", server.source);
                let known = course.servers.iter().map(|server| server.name.as_str());
                let from = parse::start_of(self.file, 0, name);
                let problem = Problem::at(self.file, from, &server.source, message)
                    .caused_by(format!("no server {}", server.source))
                    .help("add it, or name one that is there");
                self.problems.push(problem.suggest(&server.source, known));
            }
        }
    }

    fn addresses(&mut self) {
        let servers = self.script.http_servers().map(server_address);
        let own = self
            .script
            .has_public_address()
            .then(|| EXERCISE_ADDRESS.to_owned());
        let url = "http://127.0.0.1:1/mcp".parse().expect("it is a URL");
        for name in servers.chain(own) {
            self.known.set_address(&name, &url);
        }
    }

    fn http_server(&mut self, name: &str) {
        let known: Vec<_> = self.script.http_servers().collect();
        if !known.contains(&name) {
            let problem = self
                .problem(name, format!("no HTTP server is named `{name}`"))
                .help(format!("add [server.{name}], with `transport = \"http\"`"));
            self.problems.push(problem.suggest(name, known));
        }
    }

    fn files(&mut self) {
        for (name, entry) in &self.script.files {
            self.known.set(FOLDER.to_owned(), json!(FOLDER));
            self.inside_folder(name);
            match entry {
                FolderEntry::Text(text) => self.templates(&json!(text)),
                FolderEntry::Link { link } => self.inside_folder(link),
            }
        }
    }

    fn inside_folder(&mut self, path: &str) {
        let is_name = |part| matches!(part, Component::Normal(_));
        if path.is_empty() || !Path::new(path).components().all(is_name) {
            let help = "write it from that folder, with no `..` and no `/` at the start";
            self.report(path, "this path is not inside the check's folder", help);
        }
    }

    fn step(&mut self, step: &'a Step) {
        self.action(step);
        self.options(step);
        self.hints(self.script.named_hints.texts(&step.hints).err());
        let templates = json!([
            step.action,
            step.id,
            step.meta,
            step.headers,
            step.env,
            step.files,
            step.logged
        ]);
        self.templates(&templates);
        for name in step.files.keys() {
            if Path::new(name).file_name() != Some(name.as_ref()) {
                let help =
                    "a step's files lie in the check's folder itself; see `[files]` for others";
                self.report(name, "this is not a plain file name", help);
            }
        }
        step.capture
            .values()
            .chain(&step.logged)
            .for_each(|path| self.path(path));
        self.started.extend(step.starts().map(String::as_str));
        for name in step.capture.keys().chain(step.starts()) {
            self.known.set(name.clone(), json!(0));
        }
        let mut keys = HashSet::new();
        for observation in step.observations() {
            self.templates(&json!([observation.path, observation.sought()]));
            self.path(&observation.path);
            if observation.summary == Summary::Invalid {
                let help = "give each of `as`, `mentions`, `omits` and `equals` its own entry";
                self.report(&observation.path, "this asks for two things at once", help);
            }
            if !keys.insert(observation.key()) {
                let message = format!("this step observes `{}` twice", observation.key());
                self.report(&step.name, message, "remove one, or give it a `label`");
            }
        }
    }

    fn action(&mut self, step: &Step) {
        let program = self.script.program;
        let on_http =
            program == ProgramKind::HttpServer && step.transport != Some(Transport::Stdio);
        let (fits, needs) = match &step.action {
            Action::Invalid => {
                let help = "such as `request`, `call`, `read`, `prompt`, `notify` or `run`";
                return self.report(&step.name, "a step needs exactly one action", help);
            }
            Action::Run(_) => (program == ProgramKind::Client, "program = \"client\""),
            _ if program == ProgramKind::Client => (false, "a server; a client's steps use `run`"),
            _ if step.to.is_some() => {
                let is_plain = step.transport.is_none() && step.replica.is_none();
                (is_plain, "no `transport` or `replica` beside `to`")
            }
            Action::Raw(_) | Action::Close => (!on_http, "the stdio transport"),
            Action::Http(_) | Action::Kill(_) | Action::Signal(_) | Action::AwaitExit(_) => {
                (on_http, "program = \"http-server\"")
            }
            _ => (
                on_http || step.transport != Some(Transport::Http) && step.headers.is_empty(),
                "program = \"http-server\"",
            ),
        };
        if !fits {
            let message = "this step does not fit the lesson's program";
            self.report(&step.name, message, format!("it needs {needs}"));
        }
        match &step.action {
            Action::Request(_, Sending::Until(path)) => self.path(path),
            Action::Request(_, Sending::Times(times)) => self.repeats(step, *times),
            Action::Await(awaited) => {
                self.repeats(step, awaited.times.unwrap_or(1));
                self.reference(&awaited.of, self.started.clone());
                if awaited.answer.is_some() && awaited.notification.is_some() {
                    let help = "remove `notification`: an answer waits for whatever comes next";
                    self.report("answer", "this waits for two things", help);
                }
            }
            Action::Http(request) if request.method.is_some() && !request.methods.is_empty() => {
                let help = "put that one in `methods` too";
                self.report(&step.name, "this has both `method` and `methods`", help);
            }
            Action::Cancel(name) => self.reference(name, self.started.clone()),
            Action::Run(run) => {
                if let Some(name) = &run.server {
                    let servers = self.script.servers.keys();
                    self.reference(name, servers.map(String::as_str).collect());
                }
                run.beside.iter().for_each(|name| self.http_server(name));
                let started = Vec::from_iter(run.server.iter().chain(&run.beside));
                for name in run.server_env.keys().filter(|name| !started.contains(name)) {
                    let help = "name it in `server` or `beside`";
                    self.report(name, format!("this run does not start `{name}`"), help);
                }
                for rule in &run.model {
                    for path in rule.when.iter().chain(&rule.unless) {
                        self.path(path);
                    }
                }
            }
            Action::Together(together) => {
                self.repeats(step, together.times.saturating_mul(together.rounds));
                if together.requests.is_empty() {
                    self.report("together", "this sends nothing", "list some requests");
                }
                if together.requests.iter().any(|one| one.request().is_none()) {
                    let help = "give each one `request`, `call`, `read` or `prompt`";
                    self.report("together", "an entry is not one request", help);
                }
            }
            Action::Kill(number) => self.replica("kill", *number),
            Action::Signal(signal) => self.replica("signal", signal.replica),
            Action::AwaitExit(number) => self.replica("await_exit", *number),
            _ => {}
        }
    }

    fn reference(&mut self, name: &str, known: Vec<&str>) {
        if !known.contains(&name) {
            let problem = self
                .problem(name, format!("nothing above is named `{name}`"))
                .help("`start` names a request, and [server.NAME] a server");
            self.problems.push(problem.suggest(name, known));
        }
    }

    fn repeats(&mut self, step: &Step, repeats: usize) {
        if !(1..=MAX_REPEATS).contains(&repeats) {
            let help = format!("`times` and `rounds` together may make 1 to {MAX_REPEATS}");
            self.report(&step.name, "this step cannot be repeated so often", help);
        }
    }

    fn options(&mut self, step: &Step) {
        if let Some(number) = step.replica {
            self.replica("replica", number);
        }
        if let Some(name) = &step.to {
            self.http_server(name);
        }
        let is_meta = |meta: &Value| meta.is_object() || *meta == false;
        if !step.meta.as_ref().is_none_or(is_meta) {
            self.report("meta", "this is not a `_meta`", "give a table, or `false`");
        }
        for key in &step.misfits {
            let message = format!("`{key}` does not go with the rest of this step");
            self.report(key, message, "remove it, or split the step in two");
        }
    }

    fn compare(&mut self) {
        for step in &self.script.compare {
            let Action::Request(request, Sending::Once) = &step.action else {
                let help = "give it one `request`, `call`, `read` or `prompt`";
                self.report(&step.name, "`compare` cannot send this", help);
                continue;
            };
            self.templates(&json!([request.params, step.mentions]));
            for name in step.capture.keys() {
                self.known.set(name.clone(), json!(""));
            }
        }
    }

    fn scene(&mut self) {
        let calls = self
            .script
            .steps
            .iter()
            .filter(|step| matches!(step.action, Action::Request(..) | Action::Together(_)));
        let names: Vec<_> = calls.map(|step| step.name.as_str()).collect();
        for line in &self.script.scene {
            match line {
                SceneLine::User(words) | SceneLine::Model(words) => self.templates(&json!(words)),
                SceneLine::Step(name) if !names.contains(&name.as_str()) => {
                    let problem = self.problem(name, "no step of this name sends a request");
                    self.problems
                        .push(problem.suggest(name, names.iter().copied()));
                }
                SceneLine::Step(_) => {}
            }
        }
    }

    fn hints(&mut self, undefined: Option<&str>) {
        if let Some(name) = undefined {
            let known = self.script.named_hints.0.keys().map(String::as_str);
            let problem = self
                .problem(name, format!("[hint] has no `{name}`"))
                .help("write a list, `hints = [\"…\"]`, or the name of an entry in [hint]");
            self.problems.push(problem.suggest(name, known));
        }
    }

    fn replica(&mut self, key: &str, number: usize) {
        let replicas = self.script.replicas.unwrap_or(1);
        if !(1..=replicas).contains(&number) {
            let help = format!("this lesson's are 1 to {replicas}");
            self.report(key, format!("there is no replica {number}"), help);
        }
    }
}

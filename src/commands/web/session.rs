//! The open lesson and its latest verdict. One loop owns them, and hears saves and pages in turn.

use std::future;

use anyhow::Result;
use axum::{
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
};
use futures_util::{FutureExt, future::LocalBoxFuture};
use serde::Serialize;
use tokio::sync::{oneshot, watch};

use super::{
    compare,
    pages::{CoursePages, lesson_page},
    server::{IMAGE_POLICY, WebServer, Wish, not_found},
    traffic,
    verdict::VerdictPanel,
};
use crate::{
    check::{Failure, Outcome},
    commands::{
        Exit,
        shared::{
            checking::record,
            context,
            saves::{Saved, Saves},
            watching::{self, Activity, RunningCheck},
        },
    },
    course::Lesson,
    workspace::{Hints, Workspace, next_hint},
};

pub struct WebSession<'a> {
    workspace: &'a Workspace,
    lesson: &'a Lesson,
    /// The lesson that a save has turned away from. Its page follows, and no other does.
    turned_from: Option<&'a str>,
    check: Option<RunningCheck<'a>>,
    activity: &'a watch::Sender<Option<Activity>>,
    /// It stays up while the next check runs.
    verdict: Option<Result<Outcome>>,
    hints: Option<Hints<'a>>,
    wants_compile_hint: bool,
    panel: DrawnPanel,
    /// It answers its own request. A newer one replaces it.
    comparison: LocalBoxFuture<'a, ()>,
}

#[derive(Default, Serialize)]
struct DrawnPanel {
    /// Changes whenever it is drawn.
    version: usize,
    html: String,
    /// How many lessons.
    passed: Option<usize>,
}

/// What the open pages are sent.
#[derive(Serialize)]
struct PageUpdate<'a> {
    lesson: &'a str,
    page: String,
    turned_from: Option<&'a str>,
    /// What a check that is running is at.
    doing: Option<String>,
    #[serde(flatten)]
    panel: &'a DrawnPanel,
}

impl<'a> WebSession<'a> {
    pub fn new(
        workspace: &'a Workspace,
        lesson: &'a Lesson,
        activity: &'a watch::Sender<Option<Activity>>,
    ) -> Self {
        Self {
            workspace,
            lesson,
            turned_from: None,
            check: None,
            activity,
            verdict: None,
            hints: None,
            wants_compile_hint: false,
            panel: DrawnPanel::default(),
            comparison: future::pending().boxed_local(),
        }
    }

    pub async fn run(mut self, mut server: WebServer, mut saves: Saves<'a>) -> Result<Exit> {
        let mut activity = self.activity.subscribe();
        loop {
            watching::publish(&server.updates, self.update()?);
            let verdict = async {
                match &mut self.check {
                    Some(check) => check.await,
                    None => future::pending().await,
                }
            };
            tokio::select! {
                biased;
                saved = saves.next(self.lesson) => match saved {
                    Saved::Open => self.start_check(self.lesson),
                    Saved::Other(lesson) => {
                        self.turned_from = Some(&self.lesson.id);
                        self.start_check(lesson);
                    }
                },
                verdict = verdict => self.finish_check(verdict)?,
                () = &mut self.comparison => self.comparison = future::pending().boxed_local(),
                Some((wish, reply)) = server.wishes.recv() => self.grant(wish, reply),
                _ = activity.changed() => {}
            }
        }
    }

    fn update(&self) -> Result<String> {
        let doing = self.check.as_ref().map(|_| match &*self.activity.borrow() {
            None => "Checking…".to_owned(),
            Some(Activity::Waiting) => "Checking, after another build…".to_owned(),
            Some(Activity::Downloading) => "Downloading crates…".to_owned(),
            Some(Activity::Compiling(name)) => format!("First build: {name}…"),
        });
        Ok(serde_json::to_string(&PageUpdate {
            lesson: &self.lesson.id,
            page: lesson_page(self.lesson),
            turned_from: self.turned_from,
            doing,
            panel: &self.panel,
        })?)
    }

    fn start_check(&mut self, lesson: &'a Lesson) {
        if lesson.id != self.lesson.id {
            (self.lesson, self.verdict, self.hints) = (lesson, None, None);
            self.panel.html.clear();
            self.panel.version += 1;
        }
        self.check = Some(watching::start_check(self.workspace, lesson, self.activity));
    }

    /// A verdict that cannot be recorded is shown as that error, and the next save tries again.
    fn finish_check(&mut self, verdict: Result<Outcome>) -> Result<()> {
        let (workspace, lesson) = (self.workspace, self.lesson);
        self.verdict = Some(verdict.and_then(|outcome| {
            context::update_progress(workspace, |progress| {
                record(progress, lesson, &outcome, true)
            })?;
            watching::drop_stale_hints(&mut self.hints, lesson, &outcome);
            Ok(outcome)
        }));
        (self.check, self.wants_compile_hint) = (None, false);
        self.draw_panel()
    }

    fn draw_panel(&mut self) -> Result<()> {
        let Some(verdict) = &self.verdict else {
            return Ok(());
        };
        let course = self.workspace.course();
        let progress = verdict
            .is_ok()
            .then(|| context::progress(self.workspace).ok())
            .flatten();
        let panel = VerdictPanel {
            workspace: self.workspace,
            lesson: self.lesson,
            progress: progress.as_ref(),
            hints: self.hints.as_ref(),
            wants_compile_hint: self.wants_compile_hint,
        };
        self.panel = DrawnPanel {
            version: self.panel.version + 1,
            html: panel.draw(verdict)?,
            passed: progress.map(|progress| progress.count_passed(&course.lessons)),
        };
        Ok(())
    }

    fn outcome(&self, id: &str) -> Option<&Outcome> {
        self.verdict
            .as_ref()?
            .as_ref()
            .ok()
            .filter(|_| id == self.lesson.id)
    }

    fn grant(&mut self, wish: Wish, mut reply: oneshot::Sender<Response>) {
        let workspace = self.workspace;
        let course = workspace.course();
        let page =
            |html: Option<String>| html.map_or_else(not_found, |html| Html(html).into_response());
        let done = |()| StatusCode::NO_CONTENT.into_response();
        let answer = match wish {
            Wish::Page(name) => context::progress(workspace)
                .and_then(|progress| CoursePages::live(workspace, &progress).draw(&name))
                .map(page),
            Wish::Image(name) => Ok(self.image(&name).unwrap_or_else(not_found)),
            Wish::Check(id) if let Some(lesson) = course.lesson(&id) => {
                self.turned_from = None;
                self.start_check(lesson);
                Ok(done(()))
            }
            Wish::Hint(id) if self.outcome(&id).is_some() => self.give_hint().map(done),
            Wish::Step(id, place) if let Some(outcome) = self.outcome(&id) => {
                traffic::draw(self.lesson, outcome, place).map(page)
            }
            Wish::Compare(replicas, id) => {
                self.comparison = Box::pin(async move {
                    let drawn = tokio::select! {
                        drawn = compare::run(workspace, id.as_deref(), replicas) => drawn,
                        // The page has been left, so its servers can go.
                        () = reply.closed() => return,
                    };
                    send(reply, drawn.map(|html| page(Some(html))));
                });
                return;
            }
            Wish::Check(_) | Wish::Hint(_) | Wish::Step(..) => Ok(not_found()),
        };
        send(reply, answer);
    }

    fn give_hint(&mut self) -> Result<()> {
        let (workspace, lesson) = (self.workspace, self.lesson);
        match self
            .outcome(&lesson.id)
            .and_then(|outcome| outcome.failure.as_ref())
        {
            None => {}
            // No step has run, so none of a step's hints is spent.
            Some(Failure::Compile(_)) => self.wants_compile_hint = true,
            Some(_) => {
                let language = workspace.language(lesson);
                let hints = context::update_progress(workspace, |progress| {
                    next_hint(progress, lesson, language)
                })??;
                self.hints = Some(hints);
            }
        }
        self.draw_panel()
    }

    /// A request never names a file: only an image that some lesson's text shows.
    fn image(&self, name: &str) -> Option<Response> {
        let lesson = self.workspace.course().lesson(name.rsplit_once('-')?.0)?;
        let mut images = lesson.images().into_iter().flatten();
        let image = images.find(|image| image.name == name)?;
        let headers = [
            (header::CONTENT_TYPE, image.media_type),
            (header::CONTENT_SECURITY_POLICY, IMAGE_POLICY),
        ];
        Some((headers, image.bytes).into_response())
    }
}

fn send(reply: oneshot::Sender<Response>, answer: Result<Response>) {
    let failed =
        |error| (StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}\n")).into_response();
    // A page that has gone needs no answer.
    let _ = reply.send(answer.unwrap_or_else(failed));
}

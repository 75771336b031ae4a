mod keys;
mod session;
mod view;

use std::{env, future, time::Duration};

use anyhow::{Context, Result, ensure};
use futures_util::FutureExt;
use tokio::{
    process::Command,
    sync::watch,
    time::{sleep, timeout},
};

use self::view::Screen;
use self::{
    keys::{Input, Key, Keyboard},
    session::{Page, Remark, WatchSession},
};
use super::{
    Exit,
    shared::{
        checking::record,
        context,
        interrupt::CtrlCClaim,
        saves::{Saved, Saves},
        watching::{self, Activity, Background, RunningCheck, prebuild},
    },
};
use crate::{
    check::Outcome,
    course::Lesson,
    program, ui,
    workspace::{Workspace, next_hint},
};

const SIGNAL_DELAY: Duration = Duration::from_millis(20);
const LOCK_RETRY: Duration = Duration::from_millis(50);

#[derive(clap::Args, Default)]
pub struct WatchArgs {
    /// The lesson to start on [default: the current lesson]
    lesson: Option<String>,
    /// Do without file events, and only look for saves four times a second
    #[arg(long)]
    poll: bool,
    /// Do not download and build later levels' dependencies in the background
    #[arg(long)]
    no_prebuild: bool,
}

pub async fn run(args: WatchArgs) -> Result<Exit> {
    ensure!(
        ui::is_interactive(),
        "`workbook watch` needs a terminal that can move its cursor, for both input and output\n\
         Without one, use `workbook next` and `workbook check`."
    );
    // Not through `context`, whose notices the screen would cover at once.
    let found = Workspace::find()?;
    let is_new = found.is_none();
    let workspace = &match found {
        Some(root) => Workspace::open(root)?,
        None => Workspace::init(&Workspace::default_root()?, None)?,
    };
    let progress = workspace.update_progress(|progress| progress.clone())?;
    let lesson = match &args.lesson {
        Some(target) => workspace.course().select_one(target)?,
        None => context::current(workspace.course(), &progress)?,
    };
    let (activity, background) = (watch::Sender::default(), watch::Sender::default());
    let prebuild = async {
        if !args.no_prebuild {
            prebuild(workspace, &progress, &background).await;
        }
        future::pending().await
    };
    let mut watch = Watch {
        session: WatchSession::new(workspace, lesson, progress.clone()),
        saves: Saves::new(workspace, !args.poll),
        check: future::pending().boxed_local(),
        activity: &activity,
        screen: Screen::enter()?,
        keyboard: Keyboard::listen()?,
    };
    watch.session.created = is_new.then(|| workspace.root().to_owned());
    // Side by side, so that the background build gives way even while the loop waits for the repl.
    let exit = tokio::select! {
        biased;
        exit = watch.run(background.subscribe()) => exit?,
        never = prebuild => never,
    };
    watch.screen.leave();
    ui::print(&view::farewell(&watch.session));
    Ok(exit)
}

struct Watch<'a> {
    session: WatchSession<'a>,
    saves: Saves<'a>,
    check: RunningCheck<'a>,
    activity: &'a watch::Sender<Option<Activity>>,
    screen: Screen,
    keyboard: Keyboard,
}

impl<'a> Watch<'a> {
    async fn run(&mut self, mut background: watch::Receiver<Background>) -> Result<Exit> {
        let mut activity = self.activity.subscribe();
        self.start_check();
        loop {
            self.session.scroll = Some(self.screen.draw(&self.session)?);
            tokio::select! {
                biased;
                saved = self.saves.next(self.session.lesson) => {
                    if let Saved::Other(lesson) = saved {
                        self.session.open(lesson);
                    }
                    self.session.saved();
                    self.start_check();
                }
                verdict = &mut self.check => {
                    if let Some(exit) = self.wait_for_lock().await? {
                        return Ok(exit);
                    }
                    self.finish_check(verdict)?;
                }
                input = self.keyboard.next() => match input? {
                    Input::Resized => self.screen.forget(),
                    Input::Key(key) => if let Some(exit) = self.press(key).await? {
                        return Ok(exit);
                    },
                },
                _ = activity.changed() => self.session.activity = activity.borrow().clone(),
                _ = background.changed() => self.session.background = background.borrow().clone(),
            }
        }
    }

    /// Waits where the screen can say so, and where a key can end the wait.
    async fn wait_for_lock(&mut self) -> Result<Option<Exit>> {
        while self.session.workspace.is_locked() {
            match timeout(LOCK_RETRY, self.keyboard.next()).await {
                Ok(input) => match input? {
                    Input::Key(Key::Quit) => return Ok(Some(Exit::Success)),
                    Input::Key(Key::Interrupt) => return Ok(Some(Exit::Interrupted)),
                    Input::Key(_) => {}
                    Input::Resized => self.screen.forget(),
                },
                Err(_) if self.session.workspace.is_locked() => {
                    self.session.remark = Some(Remark::Locked);
                    self.screen.draw(&self.session)?;
                    self.session.remark = None;
                }
                Err(_) => {}
            }
        }
        Ok(None)
    }

    fn start_check(&mut self) {
        let WatchSession {
            workspace, lesson, ..
        } = self.session;
        self.session.checking = true;
        self.check = watching::start_check(workspace, lesson, self.activity);
    }

    fn stop_check(&mut self) {
        self.check = future::pending().boxed_local();
    }

    fn finish_check(&mut self, verdict: Result<Outcome>) -> Result<()> {
        self.stop_check();
        let session = &mut self.session;
        if let Ok(outcome) = &verdict {
            let (lesson, was_finished) = (session.lesson, session.level_is_finished());
            session.update_progress(|progress| record(progress, lesson, outcome, true))?;
            session.finished_level |= !was_finished && session.level_is_finished();
        }
        session.judged(verdict);
        Ok(())
    }

    async fn press(&mut self, key: Key) -> Result<Option<Exit>> {
        if matches!(
            key,
            Key::Hint | Key::Next | Key::Skip | Key::Reset | Key::Toggle(Page::List)
        ) {
            if let Some(exit) = self.wait_for_lock().await? {
                return Ok(Some(exit));
            }
            self.session.update_progress(|_| ())?;
        }
        let session = &mut self.session;
        let lesson = session.lesson;
        let remark = session.remark.take();
        match key {
            Key::Quit => return Ok(Some(Exit::Success)),
            Key::Interrupt => return Ok(Some(Exit::Interrupted)),
            Key::Toggle(page) if page != session.page => session.show(page),
            Key::Enter if session.page == Page::List => {
                let chosen = &session.course().lessons[session.cursor];
                self.open(chosen);
            }
            Key::Toggle(_) | Key::Back => session.show(Page::Check),
            Key::Enter => session.move_by(1),
            Key::Lines(rows) => session.move_by(rows),
            Key::Screens(screens) => session.move_by(screens * self.screen.rows_per_scroll()),
            Key::Verbose => {
                session.verbose = !session.verbose;
                session.show(Page::Check);
            }
            Key::Check => {
                session.show(Page::Check);
                self.start_check();
            }
            Key::Hint if session.has_passed() => session.remark = Some(Remark::NeedsNoHint),
            Key::Hint => {
                if session.compile_error().is_none() {
                    let language = session.workspace.language(lesson);
                    let hints = session
                        .update_progress(|progress| next_hint(progress, lesson, language))??;
                    session.hints = Some(hints);
                }
                session.show(Page::Check);
                session.seeks_hint = true;
            }
            Key::Next if !session.has_passed() => session.remark = Some(Remark::NotPassedYet),
            Key::Next | Key::Skip => self.move_on()?,
            // The learner's own program has no starter.
            Key::Reset if session.workspace.own_program(lesson).is_some() => {}
            Key::Reset if remark == Some(Remark::ConfirmReset) => {
                session.reset()?;
                self.start_check();
            }
            Key::Reset => session.remark = Some(Remark::ConfirmReset),
            Key::Repl => self.repl().await?,
            Key::Unbound => {}
        }
        Ok(None)
    }

    fn open(&mut self, lesson: &'a Lesson) {
        self.session.open(lesson);
        self.start_check();
    }

    fn move_on(&mut self) -> Result<()> {
        let Some(upcoming) = self.session.upcoming() else {
            self.session.remark = Some(Remark::NothingElseLeft);
            return Ok(());
        };
        if !self.session.has_passed() {
            let lesson = self.session.lesson;
            self.session
                .update_progress(|progress| progress.skip(lesson))?;
        }
        self.open(upcoming);
        Ok(())
    }

    async fn repl(&mut self) -> Result<()> {
        // A check left standing would hold the target folder against the repl's own build.
        self.stop_check();
        self.keyboard.release().await?;
        // A Ctrl-C is now a signal, which reaches both programs and is meant for the repl.
        let claim = CtrlCClaim::new();
        self.screen.leave();
        ui::print(&view::repl_opens(self.session.lesson));
        let mut repl = Command::new(env::current_exe()?);
        repl.args(["repl", &self.session.lesson.id]);
        let ended = program::in_foreground(repl).await;
        let gave_up = match ended.context("cannot start `workbook repl`") {
            Ok(status) => matches!(status.code(), Some(1 | 2)),
            Err(error) => {
                ui::note(&ui::error(&error));
                true
            }
        };
        self.screen.take_keys()?;
        // The signal that ended the repl may not have been heard here yet.
        sleep(SIGNAL_DELAY).await;
        drop(claim);
        self.keyboard = Keyboard::listen()?;
        if gave_up {
            // Its last words would be covered before they were read.
            ui::print(&view::press_a_key());
            while let Input::Resized = self.keyboard.next().await? {}
        }
        self.screen.resume()?;
        if self.session.checking {
            self.start_check();
        }
        Ok(())
    }
}

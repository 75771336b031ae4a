//! The pages that are the same when served and when exported, but for the learner's progress.

use anyhow::Result;
use serde::Serialize;

use super::{language::Writing, markdown, markup::Markup, templates};
use crate::{
    commands::shared::cards,
    course::{Course, Lesson, Level, script::ProgramKind},
    ui::text,
    workspace::{Progress, Status, Workspace, exercise_path},
};

pub struct CoursePages<'a> {
    course: &'a Course,
    /// None in an export.
    learner: Option<(&'a Workspace, &'a Progress)>,
}

/// What every page's template gets.
#[derive(Serialize)]
struct PageData<T> {
    is_live: bool,
    passed: usize,
    total: usize,
    page: T,
}

#[derive(Serialize)]
pub struct LessonLink<'a> {
    id: &'a str,
    position: &'a str,
    title: &'a str,
    href: String,
    status: Status,
}

#[derive(Serialize)]
struct LevelOutline<'a> {
    id: &'a str,
    title: &'a str,
    href: String,
    passed: usize,
    lessons: Vec<LessonLink<'a>>,
    has_quiz: bool,
}

#[derive(Serialize)]
struct IndexPage<'a> {
    levels: Vec<LevelOutline<'a>>,
    current: Option<LessonLink<'a>>,
}

#[derive(Serialize)]
struct LessonPage<'a> {
    lesson: LessonLink<'a>,
    level: Option<LevelOutline<'a>>,
    /// The level's opening, above its first lesson.
    summary: Option<Markup>,
    text: Markup,
    file: String,
    previous: Option<LessonLink<'a>>,
    next: Option<LessonLink<'a>>,
}

#[derive(Serialize)]
struct LevelPage<'a> {
    level: LevelOutline<'a>,
    summary: Option<Markup>,
    recap: Option<Markup>,
    quiz: Vec<QuizQuestion<'a>>,
    /// In the handout, each lesson's.
    texts: Vec<Markup>,
}

#[derive(Serialize)]
struct QuizQuestion<'a> {
    question: Markup,
    direction: &'static str,
    choices: Vec<&'a str>,
    right: usize,
    reason: Markup,
}

#[derive(Serialize)]
struct ComparePage<'a> {
    server: Option<&'a str>,
    lessons: Vec<LessonLink<'a>>,
}

pub fn lesson_page(lesson: &Lesson) -> String {
    format!("lesson-{}.html", lesson.id)
}

pub fn level_page(level: &str) -> String {
    format!("level-{level}.html")
}

impl<'a> LessonLink<'a> {
    pub fn of(lesson: &'a Lesson, progress: Option<&Progress>) -> Self {
        Self {
            id: &lesson.id,
            position: &lesson.position,
            title: lesson.title(),
            href: lesson_page(lesson),
            status: progress.map_or(Status::Todo, |progress| progress.status(lesson)),
        }
    }
}

impl<'a> CoursePages<'a> {
    pub fn live(workspace: &'a Workspace, progress: &'a Progress) -> Self {
        Self {
            course: workspace.course(),
            learner: Some((workspace, progress)),
        }
    }

    pub fn exported(course: &'a Course) -> Self {
        Self {
            course,
            learner: None,
        }
    }

    /// Those that need no server.
    pub fn names(&self) -> Vec<String> {
        let levels = self.course.levels.iter().map(|level| level_page(&level.id));
        let lessons = self.course.lessons.iter().map(lesson_page);
        let whole = ["index.html", "handout.html"].map(str::to_owned);
        whole.into_iter().chain(levels).chain(lessons).collect()
    }

    /// `None` if there is no page of that name.
    pub fn draw(&self, name: &str) -> Result<Option<String>> {
        let course = self.course;
        let lesson = course
            .lessons
            .iter()
            .position(|one| lesson_page(one) == name);
        let level = course.levels.iter().find(|one| level_page(&one.id) == name);
        let drawn = match (name, lesson, level) {
            ("index.html", ..) => self.render(name, self.index()),
            ("handout.html", ..) => self.render(name, self.handout()),
            ("compare.html", ..) => self.render(name, self.compare()),
            (_, Some(place), _) => self.render("lesson.html", self.lesson(place)),
            (_, _, Some(level)) => self.render("level.html", self.level(level)),
            _ => return Ok(None),
        };
        drawn.map(Some)
    }

    fn render(&self, template: &str, page: impl Serialize) -> Result<String> {
        let data = PageData {
            is_live: self.learner.is_some(),
            passed: self.count_passed(self.course.lessons.iter()),
            total: self.course.lessons.len(),
            page,
        };
        templates::render(template, &data)
    }

    fn progress(&self) -> Option<&'a Progress> {
        self.learner.map(|(_, progress)| progress)
    }

    fn count_passed(&self, lessons: impl Iterator<Item = &'a Lesson>) -> usize {
        self.progress()
            .map_or(0, |progress| progress.count_passed(lessons))
    }

    fn link(&self, lesson: &'a Lesson) -> LessonLink<'a> {
        LessonLink::of(lesson, self.progress())
    }

    fn outline(&self, level: &'a Level) -> LevelOutline<'a> {
        let lessons = || self.course.lessons_of(&level.id);
        LevelOutline {
            id: &level.id,
            title: &level.title,
            href: level_page(&level.id),
            passed: self.count_passed(lessons()),
            lessons: lessons().map(|lesson| self.link(lesson)).collect(),
            has_quiz: !level.quiz.is_empty(),
        }
    }

    fn index(&self) -> IndexPage<'a> {
        let current = self
            .progress()
            .and_then(|progress| progress.current(self.course));
        IndexPage {
            levels: self
                .course
                .levels
                .iter()
                .map(|level| self.outline(level))
                .collect(),
            current: current.map(|lesson| self.link(lesson)),
        }
    }

    fn lesson(&self, place: usize) -> LessonPage<'a> {
        let lessons = &self.course.lessons;
        let lesson = &lessons[place];
        let level = self.course.level(&lesson.level);
        let previous = lessons[..place].last();
        let is_first = previous.is_none_or(|previous| previous.level != lesson.level);
        LessonPage {
            lesson: self.link(lesson),
            level: level.map(|level| self.outline(level)),
            summary: level
                .filter(|_| is_first)
                .and_then(|level| unless_empty(&level.summary)),
            text: markdown::lesson(lesson),
            file: match self.learner {
                Some((workspace, _)) => text::path(&workspace.answer(lesson)),
                None => exercise_path(lesson),
            },
            previous: previous.map(|lesson| self.link(lesson)),
            next: lessons.get(place + 1).map(|lesson| self.link(lesson)),
        }
    }

    fn level(&self, level: &'a Level) -> LevelPage<'a> {
        // The order of `quiz --handout`, so that `quiz --answers` is the key to a printed page.
        let cards = cards::deal(level, &[], &Progress::default(), 0);
        let question = |card: &cards::Card<'a>| QuizQuestion {
            question: markdown::render(&card.question.question),
            direction: Writing::of(&card.question.question).direction(),
            choices: card.choices.clone(),
            right: card.right,
            reason: markdown::render(&card.question.reason),
        };
        LevelPage {
            level: self.outline(level),
            summary: unless_empty(&level.summary),
            recap: unless_empty(&level.recap),
            quiz: cards.iter().map(question).collect(),
            texts: Vec::new(),
        }
    }

    fn handout(&self) -> Vec<LevelPage<'a>> {
        let with_texts = |level: &'a Level| LevelPage {
            texts: self
                .course
                .lessons_of(&level.id)
                .map(markdown::lesson)
                .collect(),
            ..self.level(level)
        };
        self.course.levels.iter().map(with_texts).collect()
    }

    fn compare(&self) -> ComparePage<'a> {
        let lessons = self.course.lessons.iter();
        let servers = lessons.filter(|lesson| lesson.script.program == ProgramKind::HttpServer);
        ComparePage {
            server: self.course.compare_server.as_deref(),
            lessons: servers.map(|lesson| self.link(lesson)).collect(),
        }
    }
}

fn unless_empty(text: &str) -> Option<Markup> {
    (!text.trim().is_empty()).then(|| markdown::render(text))
}

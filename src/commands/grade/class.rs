//! Builds and judges a whole class. Equal files are built and judged once.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    pin::pin,
    rc::Rc,
};

use anyhow::{Result, bail};
use futures_util::{StreamExt, stream};
use indexmap::IndexMap;

use super::{
    Grader, Learner, Mark,
    grader::StoredVersion,
    roster::Place,
    submission::{LessonNames, Search, SubmissionContents},
};
use crate::{
    check::{CONCURRENT_CONVERSATIONS, Snapshot},
    course::Lesson,
    program::BuildEvent,
};

/// One version of a lesson's exercise, and everyone who handed it in.
struct ExerciseVersion<'a> {
    column: usize,
    stored: StoredVersion<'a>,
    unedited: bool,
    learners: Vec<usize>,
}

/// Everyone's work, found but not yet judged.
pub struct Class<'a> {
    lessons: &'a [&'a Lesson],
    /// A mark says that its file is missing until a verdict takes its place.
    learners: Vec<Learner>,
    has_work: bool,
    versions: Vec<ExerciseVersion<'a>>,
}

impl<'a> Class<'a> {
    /// Only one submission is in memory at a time.
    pub async fn collect(
        grader: &Grader,
        lessons: &'a [&'a Lesson],
        places: Vec<Place>,
    ) -> Result<Self> {
        let names = LessonNames::of(grader.course());
        // With a random key, nobody can make a file that passes for another.
        let hasher = RandomState::new();
        let (mut learners, mut versions) = (Vec::new(), IndexMap::new());
        let mut has_work = false;
        for (number, place) in places.into_iter().enumerate() {
            let contents = place.submission.as_ref().map(SubmissionContents::of);
            let search = contents.as_ref().map(|one| Search::new(one, &names));
            has_work |= search.as_ref().is_some_and(Search::has_programs);
            let mut learner = Learner::new(place);
            for (column, lesson) in lessons.iter().enumerate() {
                let found = match &search {
                    Some(search) => search.find(lesson, lessons.len() == 1),
                    None => Err("nothing was handed in".to_owned()),
                };
                let why = found.as_ref().err().cloned().unwrap_or_default();
                learner.marks.push(Mark::missing(why).into());
                learner
                    .files
                    .push(found.as_ref().ok().map(|one| one.path.clone()));
                let Ok(found) = found else { continue };
                if !found.passed_over.is_empty() {
                    let others = found.passed_over.join(" or ");
                    learner
                        .notes
                        .push(format!("took {}, and not {others}", found.path));
                }
                let key = (column, hasher.hash_one(&found.files));
                if !versions.contains_key(&key) {
                    let version = ExerciseVersion {
                        column,
                        stored: grader.store(lesson, &found.files)?,
                        unedited: found.files.main == lesson.starter.text,
                        learners: Vec::new(),
                    };
                    versions.insert(key, version);
                }
                versions[&key].learners.push(number);
            }
            // Otherwise it is already the reason why a file is missing.
            if learner.files.iter().all(Option::is_some) {
                let unread = contents.iter().flat_map(|one| one.unread.iter().take(3));
                learner.notes.extend(unread.cloned());
            }
            learners.push(learner);
            // So that Ctrl-C is heard.
            tokio::task::yield_now().await;
        }
        Ok(Self {
            lessons,
            learners,
            has_work,
            versions: versions.into_values().collect(),
        })
    }

    /// If nobody has handed in anything, it is the command that is wrong.
    pub fn ensure_some_work(&self) -> Result<()> {
        if self.has_work {
            return Ok(());
        }
        let first = self.learners.iter().find_map(|learner| {
            let path = learner.place.submission.as_ref()?.path().display();
            Some(format!("in {path}: {}", learner.marks[0].report.as_ref()?))
        });
        bail!(
            "there is no submission {}\nName what each learner handed in, as in `workbook grade class/*`.",
            first.as_deref().unwrap_or("among these files")
        )
    }

    /// `marked` hears how many distinct exercises are done, and of how many.
    pub async fn grade(
        mut self,
        grader: &Grader,
        progress: &dyn Fn(BuildEvent),
        marked: &dyn Fn(usize, usize),
    ) -> Result<Vec<Learner>> {
        for lesson in self.lessons {
            grader.course().ensure_playable(lesson)?;
            Snapshot::of(lesson)?;
        }
        // A level that nobody has handed in needs no crates compiled.
        let mut needed = self.lessons.to_vec();
        needed.retain(|lesson| {
            self.versions
                .iter()
                .any(|one| one.stored.lesson.id == lesson.id)
        });
        let job = grader.prepare(&needed, progress).await?;

        let rounds = rounds(&self.versions);
        let builds = stream::iter(&rounds).then(|round| async {
            let stored: Vec<_> = round.iter().map(|version| &version.stored).collect();
            let builds = match grader.build(&job, &stored, progress).await {
                Ok(builds) => builds.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(Mark::ungraded(&error)); round.len()],
            };
            stream::iter(round.iter().zip(builds))
        });
        let judged = builds.flatten().map(|(version, programs)| async move {
            let lesson = version.stored.lesson;
            let mut mark = match programs {
                Ok(programs) => match grader.judge(lesson, programs.clone()).await {
                    // One busy moment must not fail several learners at once.
                    mark if mark.timed_out && version.learners.len() > 1 => {
                        grader.judge(lesson, programs).await
                    }
                    mark => mark,
                },
                Err(mark) => mark,
            };
            mark.unedited = version.unedited;
            (version, Rc::new(mark))
        });
        let mut judged = pin!(judged.buffer_unordered(CONCURRENT_CONVERSATIONS));
        for done in 0.. {
            marked(done, self.versions.len());
            let Some((version, mark)) = judged.next().await else {
                break;
            };
            for learner in &version.learners {
                self.learners[*learner].marks[version.column] = mark.clone();
            }
        }
        Ok(self.learners)
    }
}

/// Each has at most one version of each lesson, since a lesson has one path in the workspace.
fn rounds<'a, 'b>(versions: &'b [ExerciseVersion<'a>]) -> Vec<Vec<&'b ExerciseVersion<'a>>> {
    let mut rounds: IndexMap<(&str, usize), Vec<_>> = IndexMap::new();
    let mut seen = HashMap::new();
    for version in versions {
        let place = seen.entry(version.column).or_insert(0);
        let round = rounds.entry((&version.stored.lesson.level, *place));
        round.or_default().push(version);
        *place += 1;
    }
    rounds.into_values().collect()
}

//! Proves that a check covers its task: each sentence has a step, and a wrong variant that breaks it.

use crate::course::{
    File, Lesson, Problem,
    script::Step,
    task::{Sentences, UNCHECKED},
    variants::Variant,
};

/// A lesson in which no step says what it `tests` has no ties to prove.
pub fn problems(lesson: &Lesson) -> Vec<Problem> {
    let script = &lesson.script;
    if script.steps.iter().all(|step| step.quotations().is_empty()) {
        return Vec::new();
    }
    let sentences = lesson.sentences();
    let mut problems = bad_quotations(&sentences, &script.background, &lesson.script_file);
    for (place, step) in script.steps.iter().enumerate() {
        let quotations = step.quotations();
        if quotations.is_empty() && !step.observations().is_empty() {
            let problem = lesson.step_problem(place, &step.name, "this step has no `tests`");
            problems.push(problem.help("quote a few words of the task's sentence that it tests"));
        }
        let (file, _) = lesson.step_source(place);
        problems.extend(bad_quotations(&sentences, quotations, file));
    }
    // What is wrong with that file is reported where the variants are built.
    let Ok((variants, file)) = lesson.variants() else {
        return problems;
    };
    let mut broken = Vec::new();
    for variant in &variants.wrong {
        problems.extend(bad_quotations(&sentences, &variant.breaks, file));
        broken.extend(broken_by(variant, &script.steps, &sentences));
    }
    let tested = sentences.named(script.steps.iter().flat_map(Step::quotations));
    let background = sentences.named(&script.background);
    for sentence in sentences.0.iter().map(String::as_str) {
        if tested.contains(&sentence) && !broken.contains(&sentence) {
            let message = format!("no wrong variant breaks this sentence of the task\n{sentence}");
            problems.push(Problem::new(&file.path, message).help(
                "add one, with `breaks = [\"a few of its words\"]` if its step tests several",
            ));
        } else if !tested.contains(&sentence)
            && !background.contains(&sentence)
            && !sentence.contains(UNCHECKED)
        {
            let message = format!("no step tests this sentence of the task\n{sentence}");
            problems.push(Problem::new(&lesson.text.path, message).help(format!(
                "quote it in a step's `tests`, or in `background` if it demands nothing; \
                 if no step can see it, write `{UNCHECKED}` in it"
            )));
        }
    }
    problems
}

/// What a variant says that it breaks, or else the one sentence that its step tests.
fn broken_by<'a>(variant: &Variant, steps: &[Step], sentences: &'a Sentences) -> Vec<&'a str> {
    if !variant.breaks.is_empty() {
        return sentences.named(&variant.breaks);
    }
    let failing = steps
        .iter()
        .filter(|step| Some(&step.name) == variant.fails.as_ref());
    let tested = sentences.named(failing.flat_map(Step::quotations));
    if tested.len() == 1 {
        tested
    } else {
        Vec::new()
    }
}

fn bad_quotations<'a>(
    sentences: &Sentences,
    quotations: impl IntoIterator<Item = &'a String>,
    file: &File,
) -> Vec<Problem> {
    let check = |quotation: &String| {
        let problem = |message: &str| Problem::at(file, 0, quotation, message);
        Some(match sentences.quoting(quotation)[..] {
            [_] => return None,
            [] => problem("no sentence of the task has these words")
                .help("quote from one sentence under the task's heading"),
            ref several => {
                let several = several.join("\n");
                let message = format!("several sentences of the task have these words\n{several}");
                problem(&message).help("quote more of the one that you mean")
            }
        })
    };
    quotations.into_iter().filter_map(check).collect()
}

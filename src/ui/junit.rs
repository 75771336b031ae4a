//! JUnit XML, which CI systems and LMSs read.

use super::text;

pub struct JunitSuite {
    pub name: String,
    pub cases: Vec<JunitCase>,
}

pub struct JunitCase {
    pub class: String,
    pub name: String,
    /// `None` is a pass.
    pub problem: Option<JunitProblem>,
    pub output: String,
}

pub struct JunitProblem {
    /// The tool's own failure, and not the learner's.
    pub is_error: bool,
    pub message: String,
    pub report: String,
}

pub fn document(suites: &[JunitSuite]) -> String {
    let mut body = String::new();
    for suite in suites {
        let (name, counts) = (xml(&suite.name), counts(std::slice::from_ref(suite)));
        body += &format!("  <testsuite name=\"{name}\" {counts}>\n");
        body.extend(suite.cases.iter().map(case));
        body += "  </testsuite>\n";
    }
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuites name=\"workbook\" {}>\n{body}</testsuites>\n",
        counts(suites)
    )
}

/// Stands until the results replace it. An empty report would be read as a pass.
pub fn unfinished() -> String {
    let name = "workbook".to_owned();
    let cases = vec![JunitCase {
        class: name.clone(),
        name: "check".to_owned(),
        problem: Some(JunitProblem {
            is_error: true,
            message: "the check did not finish".to_owned(),
            report: "The command's own output says why.".to_owned(),
        }),
        output: String::new(),
    }];
    document(&[JunitSuite { name, cases }])
}

fn counts(suites: &[JunitSuite]) -> String {
    let cases = suites.iter().flat_map(|suite| &suite.cases);
    let problems = cases.clone().filter_map(|case| case.problem.as_ref());
    let errors = problems.clone().filter(|one| one.is_error).count();
    let (tests, failures) = (cases.count(), problems.count() - errors);
    format!(r#"tests="{tests}" failures="{failures}" errors="{errors}""#)
}

fn case(case: &JunitCase) -> String {
    let mut inside = String::new();
    if let Some(problem) = &case.problem {
        let tag = if problem.is_error { "error" } else { "failure" };
        let (message, report) = (xml(&problem.message), xml(&problem.report));
        inside += &format!("      <{tag} message=\"{message}\">{report}</{tag}>\n");
    }
    if !case.output.is_empty() {
        inside += &format!("      <system-out>{}</system-out>\n", xml(&case.output));
    }
    let (class, name) = (xml(&case.class), xml(&case.name));
    let opening = format!("    <testcase classname=\"{class}\" name=\"{name}\"");
    if inside.is_empty() {
        opening + "/>\n"
    } else {
        format!("{opening}>\n{inside}    </testcase>\n")
    }
}

/// XML has no way at all to write most control characters, so they are spelled out.
fn xml(words: &str) -> String {
    let mut escaped = String::new();
    for c in text::escape(words).chars() {
        match c {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '"' => escaped += "&quot;",
            '\u{fffe}' | '\u{ffff}' => escaped.extend(c.escape_default()),
            c => escaped.push(c),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_stays_text() {
        let mut rng = fastrand::Rng::with_seed(1);
        let pieces = [
            " ", "\t", "\r", "\n", "\0", "<", "]]>", "\"", "&", "\u{ffff}", "茶",
        ];
        for _ in 0..500 {
            let words: String = (0..rng.usize(..6))
                .map(|_| pieces[rng.usize(..pieces.len())])
                .collect();
            let cases = vec![JunitCase {
                class: words.clone(),
                name: words.clone(),
                problem: Some(JunitProblem {
                    is_error: false,
                    message: words.clone(),
                    report: words.clone(),
                }),
                output: format!("{words}."),
            }];
            let written = document(&[JunitSuite { name: words, cases }]);
            let read = roxmltree::Document::parse(&written).expect(&written);
            let elements = read.descendants().filter(|node| node.is_element());
            assert_eq!(elements.count(), 5, "{written}");
        }
    }
}

//! Programs that do not compile, and what the learner should be told about each.

use serde::Deserialize;

/// A right server, with a little of everything that the later levels use.
const SHOP: &str = include_str!("../compiler/shop.txt");
const PRELUDE: &str = include_str!("../compiler/prelude.txt");

pub struct Mistaken {
    pub name: String,
    pub source: String,
    /// Without one, rustc is clear by itself.
    pub finding: Option<String>,
    pub says: Vec<String>,
}

pub fn edited_shops() -> Vec<Mistaken> {
    #[derive(Deserialize)]
    struct Case {
        name: String,
        finding: Option<String>,
        says: Vec<String>,
        edits: Vec<(String, String)>,
    }
    #[derive(Deserialize)]
    struct File {
        case: Vec<Case>,
    }
    let file: File = toml::from_str(include_str!("../compiler/cases.toml")).unwrap();
    let mistaken = |case: Case| Mistaken {
        source: edited(SHOP, &case.edits),
        name: case.name,
        finding: case.finding,
        says: case.says,
    };
    file.case.into_iter().map(mistaken).collect()
}

/// Each must get its own slip's words, and not those of an earlier one that also fits.
pub fn examples_of_slips() -> Vec<Mistaken> {
    #[derive(Deserialize)]
    struct Slip {
        finding: String,
        seen: String,
        fix: String,
        example: String,
    }
    #[derive(Deserialize)]
    struct File {
        slip: Vec<Slip>,
    }
    let slips = include_str!("../../src/explain/compiler/slips.toml");
    let file: File = toml::from_str(slips).unwrap();
    let group = regex::Regex::new(r"\$\{?\d\}?").unwrap();
    let line = format!("Line {}", PRELUDE.lines().count() + 1);
    let mistaken = |slip: Slip| {
        let words = group.split(&slip.seen).chain(group.split(&slip.fix));
        Mistaken {
            says: words.chain([line.as_str()]).map(String::from).collect(),
            source: PRELUDE.replace("\r\n", "\n") + &slip.example,
            finding: Some(slip.finding),
            name: slip.example,
        }
    };
    file.slip.into_iter().map(mistaken).collect()
}

pub fn edited(source: &str, edits: &[(impl AsRef<str>, impl AsRef<str>)]) -> String {
    let mut source = source.replace("\r\n", "\n");
    for (old, new) in edits {
        assert!(source.contains(old.as_ref()), "no {:?}", old.as_ref());
        source = source.replacen(old.as_ref(), new.as_ref(), 1);
    }
    source
}

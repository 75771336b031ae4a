//! Compares names as people write them: in any letter case, with or without accents, and with
//! anything or nothing between the words.

use std::ops::Range;

use icu_normalizer::DecomposingNormalizerBorrowed;

/// No name is longer, and a file's name can be made to be.
const MAX_WORDS: usize = 24;

fn is_accent(c: char) -> bool {
    ('\u{300}'..='\u{36f}').contains(&c)
}

/// Only the letters and digits, in lower case. A number loses its leading zeros, as in Excel.
pub fn folded(text: &str) -> String {
    let plain = DecomposingNormalizerBorrowed::new_nfkd().normalize(text);
    let mut letters = plain.to_lowercase();
    letters.retain(|c| c.is_alphanumeric() && !is_accent(c));
    if is_number(&letters) {
        return letters.trim_start_matches('0').to_owned();
    }
    letters
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Where each word is.
pub fn words(text: &str) -> Vec<Range<usize>> {
    let mut words: Vec<Range<usize>> = Vec::new();
    let letters = text.char_indices();
    for (place, c) in letters.filter(|(_, c)| c.is_alphanumeric() || is_accent(*c)) {
        match words.last_mut() {
            Some(word) if word.end == place => word.end += c.len_utf8(),
            _ => words.push(place..place + c.len_utf8()),
        }
    }
    words.truncate(MAX_WORDS);
    words
}

/// Every run of whole words, [`folded`], and where it is. The longest come first.
pub fn phrases(text: &str) -> Vec<(String, Range<usize>)> {
    let words = words(text);
    let mut phrases = Vec::new();
    for (place, first) in words.iter().enumerate() {
        let ranges = words[place..].iter().map(|last| first.start..last.end);
        phrases.extend(ranges.map(|range| (folded(&text[range.clone()]), range)));
    }
    phrases.sort_by_key(|(phrase, _)| std::cmp::Reverse(phrase.len()));
    phrases
}

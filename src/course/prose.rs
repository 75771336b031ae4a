//! What reading a lesson's text needs to know of the world's scripts.

use unicode_width::UnicodeWidthChar;

/// The zero of each script's decimal digits. The other nine follow it.
const ZEROS: &str = "0０٠۰߀०০੦૦୦௦౦೦൦෦๐໐༠၀០᠐";

/// Whether this is of Chinese or Japanese, which put no spaces between words. Korean does.
pub fn is_unspaced(c: char) -> bool {
    let is_hangul = matches!(c, '\u{3130}'..='\u{318f}' | '\u{ac00}'..='\u{d7a3}');
    let is_symbol = matches!(c, '\u{1f000}'..='\u{1ffff}') || c < '\u{2e80}';
    c.width() == Some(2) && !is_hangul && !is_symbol
}

/// Whether a line break in the source, between these two, stands for a space.
pub fn is_spaced_between(before: char, after: char) -> bool {
    let is_punctuation = |c: char| is_unspaced(c) && !c.is_alphanumeric();
    let is_quote_or_dash = |c: char| "“”‘’…—".contains(c);
    let joins =
        |a, b| is_punctuation(a) || is_unspaced(a) && (is_unspaced(b) || is_quote_or_dash(b));
    !joins(before, after) && !joins(after, before)
}

/// Whether this only tells which way the text around it runs. The two overrides, which turn
/// letters round, are not among these.
pub fn is_direction_mark(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202c}' | '\u{2066}'..='\u{2069}')
}

/// What was typed, as a US keyboard would have typed it: `２` and `٢` are `2`, and `ｑ` is `q`.
pub fn as_plain_keys(typed: &str) -> String {
    let plain = |c: char| {
        let after = |first: char| u32::from(c).checked_sub(first.into());
        let digit = ZEROS
            .chars()
            .find_map(|zero| char::from_digit(after(zero)?, 10));
        let narrow = after('！').filter(|place| *place < 94);
        let narrow = narrow.and_then(|place| char::from_u32(u32::from('!') + place));
        digit.or(narrow).unwrap_or(c)
    };
    let kept = typed.chars().filter(|c| !is_direction_mark(*c));
    kept.map(plain).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_scripts_ten_digits_are_read() {
        for zero in ZEROS.chars() {
            let digits: String = (zero..).take(10).collect();
            assert!(digits.chars().all(char::is_numeric), "{digits}");
            assert_eq!(as_plain_keys(&digits), "0123456789");
        }
        assert_eq!(as_plain_keys("\u{200f}٢．२ｑ茶"), "2.2q茶");
    }
}

//! Where a line may end: after a space, and within a run of Chinese or Japanese.

use textwrap::{WordSeparator, core::Word};
use unicode_linebreak::linebreaks;

use crate::course::prose::is_unspaced;

/// So few such letters are a name, such as an item's in an English sentence, and stay together.
const LONGEST_NAME: usize = 6;

pub fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    if !line.chars().any(is_unspaced) {
        return WordSeparator::AsciiSpace.find_words(line);
    }
    Box::new(pieces(line).into_iter().map(Word::from))
}

/// Styled text, cut at each place where a line may end.
pub fn pieces(line: &str) -> Vec<&str> {
    let (mut pieces, mut start, mut offset) = (Vec::new(), 0, 0);
    for word in line.split_inclusive(' ') {
        let (plain, places) = without_styles(word);
        let is_run = plain.chars().filter(|c| is_unspaced(*c)).count() > LONGEST_NAME;
        let is_between_letters = |at: &usize| {
            let (before, after) = plain.split_at(*at);
            after.starts_with(is_unspaced) || before.ends_with(is_unspaced) && !after.is_empty()
        };
        // Unicode's rules keep `，` from the start of a line, even after a space.
        let may_start_line = || {
            linebreaks(&format!("a {plain}"))
                .next()
                .is_some_and(|(at, _)| at == 2)
        };
        let first =
            (word != " " && (!plain.starts_with(is_unspaced) || may_start_line())).then_some(0);
        let inner = linebreaks(&plain).map(|(at, _)| at).filter(|_| is_run);
        for at in first.into_iter().chain(
            inner
                .filter(is_between_letters)
                .map(|at| places[at - 1] + 1),
        ) {
            if offset + at > start {
                pieces.push(&line[start..offset + at]);
                start = offset + at;
            }
        }
        offset += word.len();
    }
    pieces.push(&line[start..]);
    pieces
}

/// The text without its colours, and for each of its bytes, its place in the styled text.
fn without_styles(styled: &str) -> (String, Vec<usize>) {
    let (mut plain, mut places, mut is_in_style) = (String::new(), Vec::new(), false);
    for (place, c) in styled.char_indices() {
        if is_in_style || c == '\x1b' {
            is_in_style = c != 'm';
        } else {
            plain.push(c);
            places.extend(place..place + c.len_utf8());
        }
    }
    (plain, places)
}

#[cfg(test)]
mod tests {
    use crate::ui::{markdown, text};

    #[test]
    fn chinese_gains_no_spaces_and_keeps_its_punctuation_with_its_words() {
        let source = "請寫一個**工具**，它會向客人\n打招呼。客人說「你好」（或別的話），\n\
                      你就回答`greet`，然後等下一位客人進門！好嗎？\n";
        for width in 16..60 {
            let styled = markdown::render(source, width);
            let page = anstream::adapter::strip_str(&styled).to_string();
            assert_eq!(
                page.replace(['\n', '`'], ""),
                source.replace(['\n', '`', '*'], "")
            );
            assert!(text::widest_line(&page) <= width, "{page}");
            for line in page.lines() {
                assert!(
                    !line.starts_with(['，', '。', '」', '）', '！', '？']),
                    "{page}"
                );
                assert!(!line.ends_with(['「', '（']), "{page}");
            }
        }
    }

    #[test]
    fn korean_and_names_in_english_keep_their_spaces() {
        assert_eq!(markdown::render("차를\n따르세요", 40), "차를 따르세요\n");
        assert_eq!(
            markdown::render("Pour the\n紅茶\nnow", 40),
            "Pour the 紅茶 now\n"
        );
        assert_eq!(text::wrap("Pour the 珍珠奶茶", 14), "Pour the\n珍珠奶茶\n");
    }
}

//! The one redactor. It keeps a token out of what is shown, however the server sends it back.
//!
//! A quotation may have been cut short or wrapped, so any run of a few bytes from a secret counts.
//! Each run is a number in a set, which makes the cost one look-up for each byte of text.

mod escapes;

use std::{
    collections::HashSet,
    mem::take,
    ops::Range,
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError},
};

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE_NO_PAD},
};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use self::escapes::unescaped;
use crate::protocol::{Exchange, Fault, jwt_spans};

/// How many bytes in a row give a secret away.
const RUN: usize = 6;
/// A value such as `2` or `on` is in every text, and guards nothing.
const SHORTEST: usize = 3;
/// For a value that only its place marks as secret. A shorter one is more likely a word.
const SHORTEST_CREDENTIAL: usize = 12;

/// Headers whose values say nothing about who is asking.
const PUBLIC_HEADERS: &str = "accept accept-encoding accept-language cache-control content-type \
    host mcp-method mcp-name mcp-protocol-version origin user-agent";

/// These are in a conversation whatever the secret is. A token such as `my-result-key` must not
/// take the `result` out of every reply.
const PROTOCOL_WORDS: &str = "[hidden] jsonrpc 2.0 method params result error code message data \
    2024-11-05 2025-03-26 2025-06-18 2025-11-25 2026-07-28 io.modelcontextprotocol/protocolversion \
    supportedversions capabilities clientinfo serverinfo resulttype complete input_required iserror \
    server/discover notifications/initialized tools/list tools/call resources/templates/list \
    resources/read prompts/list prompts/get name description inputschema type object properties \
    arguments structuredcontent contents text nextcursor true false null application/json \
    text/event-stream content-type mcp-session-id authorization bearer";

/// Clones share their secrets, so a token that is met later is hidden by all of them.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<Runs>>);

#[derive(Default)]
struct Runs {
    /// Lower-case bytes, packed into numbers.
    packed: HashSet<u64>,
    /// [`RUN`], and the lengths of shorter secrets.
    lengths: Vec<usize>,
    /// Whether anything that has the shape of a JSON Web Token counts.
    hides_jwts: bool,
}

impl Secrets {
    /// What stands in a secret's place.
    pub const HIDDEN: &str = "[hidden]";

    pub fn hiding_jwts() -> Self {
        let secrets = Self::default();
        secrets.runs().hides_jwts = true;
        secrets
    }

    /// Of a JSON Web Token, only the signature is a secret.
    pub fn add_credential(&self, value: &str) {
        let secret = match jwt_spans(value).next() {
            Some(span) => value[span].split('.').nth(2).unwrap_or_default(),
            None => value,
        };
        if secret.len() >= SHORTEST_CREDENTIAL {
            self.add(secret);
        }
    }

    pub fn is_public(header: &str) -> bool {
        PUBLIC_HEADERS.split(' ').any(|name| name == header)
    }

    fn runs(&self) -> MutexGuard<'_, Runs> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, secret: &str) {
        let mut runs = self.runs();
        for word in secret
            .split_whitespace()
            .filter(|word| word.len() >= SHORTEST)
        {
            runs.add(word.as_bytes());
            runs.add(&Vec::from_iter(unescaped(word).map(|(byte, _)| byte)));
            // Inside a longer text, base64 spells it in one of three ways.
            for (before, mixed) in [("", 0), (".", 2), ("..", 3)] {
                for engine in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
                    runs.add(&engine.encode(format!("{before}{word}")).as_bytes()[mixed..]);
                }
            }
        }
    }

    /// `name` is in lower case.
    pub fn add_header(&self, name: &str, value: &str) {
        match value.split_once(' ') {
            _ if Self::is_public(name) => {}
            // The scheme, such as `Bearer`, is no secret.
            Some((scheme, token)) if name.ends_with("authorization") => {
                self.add(token);
                if scheme.eq_ignore_ascii_case("basic")
                    && let Ok(pair) = STANDARD.decode(token.trim())
                {
                    self.add(&String::from_utf8_lossy(&pair).replacen(':', " ", 1));
                }
            }
            _ if name == "cookie" => self.add_fields(value.split(';')),
            _ => self.add(value),
        }
    }

    /// The values of `name=value` fields. A field with no name is all value.
    pub fn add_fields<'a>(&self, fields: impl Iterator<Item = &'a str>) {
        for field in fields {
            let named = field
                .split_once('=')
                .filter(|(_, value)| !value.trim_matches('=').is_empty());
            let value = named.map_or(field, |(_, value)| value);
            self.add(value);
            self.add(&percent_decode_str(&value.replace('+', " ")).decode_utf8_lossy());
        }
    }

    pub fn hide(&self, text: &str) -> String {
        let runs = self.runs();
        if runs.is_empty() {
            return text.to_owned();
        }
        let mut is_secret = vec![false; text.len()];
        let plain = text.bytes().enumerate();
        runs.mark(plain.map(|(at, byte)| (byte, at..at + 1)), &mut is_secret);
        if text.contains(['%', '\\', '&']) {
            runs.mark(unescaped(text), &mut is_secret);
        }
        if runs.hides_jwts {
            jwt_spans(text).for_each(|span| is_secret[span].fill(true));
        }
        let (mut shown, mut is_hiding) = (String::with_capacity(text.len()), false);
        for (at, c) in text.char_indices() {
            let hides = is_secret[at..at + c.len_utf8()].contains(&true);
            if !hides {
                shown.push(c);
            } else if !is_hiding {
                shown += Self::HIDDEN;
            }
            is_hiding = hides;
        }
        shown
    }

    pub fn hide_in_text(&self, text: &mut String) {
        *text = self.hide(text);
    }

    /// In strings, keys and numbers.
    pub fn hide_in_json(&self, value: &mut Value) {
        match value {
            _ if self.runs().is_empty() => {}
            Value::String(text) => self.hide_in_text(text),
            Value::Number(number) if self.is_in(&number.to_string()) => {
                *value = Self::HIDDEN.into()
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in_json(item)),
            Value::Object(fields) => {
                fields
                    .values_mut()
                    .for_each(|field| self.hide_in_json(field));
                if fields.keys().any(|key| self.is_in(key)) {
                    let hidden = |(key, field): (String, Value)| (self.hide(&key), field);
                    *fields = take(fields).into_iter().map(hidden).collect();
                }
            }
            _ => {}
        }
    }

    pub fn hide_in_exchange(&self, exchange: &mut Exchange) {
        let request = exchange.http_request.iter_mut().map(|request| {
            self.hide_in_text(&mut request.url);
            &mut request.headers
        });
        let response = exchange.http_response.iter_mut().map(|response| {
            if self.is_in(&response.text()) {
                response.body = self.hide(&response.text()).into();
            }
            &mut response.headers
        });
        for headers in request.chain(response) {
            let hidden = |(name, value): (&String, &String)| (self.hide(name), self.hide(value));
            *headers = headers.iter().map(hidden).collect();
        }
        let received = exchange.notifications.iter_mut().chain(&mut exchange.reply);
        for message in received.chain([&mut exchange.request]) {
            self.hide_in_json(message);
        }
    }

    pub fn hide_in_fault(&self, fault: &mut Fault) {
        match fault {
            Fault::Unterminated(text)
            | Fault::Late(text)
            | Fault::Noise(text)
            | Fault::NotUtf8(text)
            | Fault::Unreachable(text)
            | Fault::BrokenBody(text)
            | Fault::NoReplyInBody { content_type: text } => self.hide_in_text(text),
            Fault::Malformed { message, .. }
            | Fault::WrongId { reply: message, .. }
            | Fault::AnsweredNotification { reply: message, .. } => self.hide_in_json(message),
            _ => {}
        }
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.hide(text) != text
    }
}

impl Runs {
    fn is_empty(&self) -> bool {
        self.packed.is_empty() && !self.hides_jwts
    }

    fn add(&mut self, secret: &[u8]) {
        static PROTOCOL_RUNS: LazyLock<HashSet<u64>> = LazyLock::new(|| {
            let short_words = PROTOCOL_WORDS
                .split([' ', '/'])
                .filter(|word| word.len() < RUN);
            let runs = PROTOCOL_WORDS.as_bytes().windows(RUN);
            runs.chain(short_words.map(str::as_bytes))
                .map(packed)
                .collect()
        });
        let length = secret.len().min(RUN);
        if length < SHORTEST {
            return;
        }
        let runs = secret.windows(length).map(packed);
        self.packed
            .extend(runs.filter(|run| !PROTOCOL_RUNS.contains(run)));
        if !self.lengths.contains(&length) {
            self.lengths.push(length);
        }
    }

    /// Marks each run among the bytes. Each byte comes with the part of the text that spells it.
    fn mark(&self, bytes: impl Iterator<Item = (u8, Range<usize>)>, is_secret: &mut [bool]) {
        // The latest eight bytes, and where each began.
        let (mut latest, mut starts) = (0, [0; 8]);
        let mut bytes = bytes.enumerate().peekable();
        while let Some((count, (byte, spelling))) = bytes.next() {
            (latest, starts[count % 8]) = (pack(latest, byte), spelling.start);
            for &length in self.lengths.iter().filter(|length| **length <= count + 1) {
                // A short secret counts only as a word of its own.
                let is_whole = length == RUN || {
                    let after = bytes.peek().map_or(0, |(_, (next, _))| *next);
                    let before = (latest >> (8 * length)) as u8;
                    !before.is_ascii_alphanumeric() && !after.is_ascii_alphanumeric()
                };
                if is_whole && self.packed.contains(&(latest & ((1 << (8 * length)) - 1))) {
                    is_secret[starts[(count + 1 - length) % 8]..spelling.end].fill(true);
                }
            }
        }
    }
}

fn packed(run: &[u8]) -> u64 {
    run.iter().copied().fold(0, pack)
}

fn pack(earlier: u64, byte: u8) -> u64 {
    earlier << 8 | u64::from(byte.to_ascii_lowercase())
}

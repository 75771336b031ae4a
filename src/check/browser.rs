//! Plays the user's browser: opens each sign-in link that a client prints, and follows it back.

use std::sync::{Mutex, MutexGuard, PoisonError};

use futures_util::{StreamExt, future::select_all, stream::FuturesUnordered};
use reqwest::{Url, header::USER_AGENT};
use serde_json::Value;

use super::{Failure, servers::user_agent};
use crate::{
    program::Log,
    protocol::{Era, Exchange, Headers, HttpRequest, Party, fault::excerpt},
    wire::{
        http::{client_for, response_head},
        is_loopback,
    },
};

const MAX_VISITS: usize = 10;
const MAX_REDIRECTS: usize = 5;

#[derive(Default)]
pub struct Browser(Mutex<BrowserHistory>);

#[derive(Default)]
struct BrowserHistory {
    links: Vec<Url>,
    requests: Vec<(Url, Exchange)>,
}

impl Browser {
    fn history(&self) -> MutexGuard<'_, BrowserHistory> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn visits(&self) -> usize {
        self.history().links.len()
    }

    pub fn requests_to(&self, is_wanted: impl Fn(&Url) -> bool) -> Vec<Exchange> {
        let history = self.history();
        let wanted = history.requests.iter().filter(|(url, _)| is_wanted(url));
        wanted.map(|(_, exchange)| exchange.clone()).collect()
    }

    /// Opens the links to `page` in the logs, and returns only when the client cannot get further.
    pub async fn follow_links(&self, page: &str, logs: &[&Log]) -> Failure {
        // Several at once, since a client need not answer one callback before it asks for another.
        let mut visits = FuturesUnordered::new();
        loop {
            let new_link = |printed: &str| {
                let mut links = links_in(printed, page).into_iter();
                links.find(|link| !self.history().links.contains(link))
            };
            let printed = select_all(logs.iter().map(|log| Box::pin(log.wait_for(new_link))));
            tokio::select! {
                (link, ..) = printed => {
                    if self.visits() == MAX_VISITS {
                        return Failure::Stuck(format!(
                            "The client sent its user to sign in more than {MAX_VISITS} times. \
                             Is it in a loop?"
                        ));
                    }
                    self.history().links.push(link.clone());
                    visits.push(self.visit(link));
                }
                Some(visited) = visits.next() => {
                    if let Some(failure) = visited {
                        return failure;
                    }
                }
            }
        }
    }

    /// A failure if the link itself is refused. What the client's callback answers is its own affair.
    async fn visit(&self, mut url: Url) -> Option<Failure> {
        for redirects in 0..=MAX_REDIRECTS {
            if !is_loopback(&url) {
                let host = url.host_str().unwrap_or(url.scheme());
                let why = format!("The browser was sent to {host}, and stays on this computer.");
                return Some(Failure::Stuck(why));
            }
            let mut exchange = Exchange::new(Era::Modern, Value::Null);
            exchange.http_request = Some(HttpRequest::new("GET", url.as_str(), Headers::new(), 0));
            exchange.set_parties(Party::Browser, Party::Exercise);
            let place = self.history().requests.len();
            self.history().requests.push((url.clone(), exchange));

            let request = client_for(&url).ok()?.get(url.clone());
            let request = request.header(USER_AGENT, user_agent(&Party::Browser));
            let mut response = request.send().await.ok()?;
            let mut head = response_head(&response);
            if let Ok(Some(chunk)) = response.chunk().await {
                head.add_chunk(&chunk);
            }
            let exchange = &mut self.history().requests[place].1;
            exchange.finish();
            let head = exchange.http_response.insert(head);
            if head.status >= 400 && redirects == 0 {
                return Some(Failure::Stuck(format!(
                    "The browser opened your client's link, and got {}: {}",
                    head.status,
                    excerpt(&head.body)
                )));
            }
            url = url.join(head.headers.get("location")?).ok()?;
        }
        None
    }
}

/// The URLs in finished lines that are `page` with a query.
fn links_in(printed: &str, page: &str) -> Vec<Url> {
    let finished = printed.rsplit_once('\n').unwrap_or_default().0;
    let finished = anstream::adapter::strip_str(finished).to_string();
    let start = format!("{page}?");
    let link = |(place, _): (usize, &str)| {
        let is_end = |c: char| c.is_whitespace() || "\"'`<>".contains(c);
        Url::parse(finished[place..].split(is_end).next()?).ok()
    };
    finished.match_indices(&start).filter_map(link).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_the_page_with_a_query_in_a_finished_line() {
        let page = "http://127.0.0.1:9/authorize";
        let printed = format!(
            "no {page} here\nOpen <{page}?a=1>, or \x1b[4m{page}?b=2\x1b[0m\r\n{page}?half"
        );
        let links = links_in(&printed, page);
        let queries: Vec<_> = links.iter().filter_map(Url::query).collect();
        assert_eq!(queries, ["a=1", "b=2"]);
    }
}

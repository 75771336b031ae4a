//! Goes as far as a host does before it signs in: the 401, and the metadata that it leads to.

use anyhow::Result;
use reqwest::Url;

use super::Probe;
use crate::{
    client::{Client, Target, Timeouts},
    diagnosis::{
        authorization::{AccessRecord, MetadataLookup, is_own_origin},
        challenge,
        record::ProbeRecord,
    },
    protocol::{Era, Exchange, Headers, HttpResponse},
    wire::Endpoint,
};

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// `None` for a server that shows no sign of wanting a token.
pub async fn examine(
    endpoint: &Endpoint,
    conversations: &[ProbeRecord],
    timeouts: Timeouts,
) -> Result<Option<AccessRecord>> {
    let open = conversations.iter().find(|one| one.is_open());
    let era = open.map_or(Era::Modern, |one| one.era);
    let has_token = endpoint.headers.contains_key("authorization");
    let met = conversations.iter().find_map(|one| one.challenged.clone());
    let refusal = match met {
        Some(refusal) => refusal,
        None if has_token && open.is_some() => open_with(endpoint, None, era, timeouts).await?,
        None => return Ok(None),
    };
    if refusal.status() < Some(400) {
        return Ok(None);
    }
    let header = refusal
        .response_header("www-authenticate")
        .unwrap_or_default();
    // Only where the opening needs a token does its success show that one was believed.
    let guards_opening = refusal.status() == Some(401)
        && matches!(refusal.method(), Some("server/discover" | "initialize"));
    let mut forged = None;
    if guards_opening && challenge::bearer(header).is_some() {
        let token = format!("Bearer workbook-made-up-{:016x}", fastrand::u64(..));
        forged = Some(open_with(endpoint, Some(token), refusal.era, timeouts).await?);
    }
    let named = challenge::resource_metadata(header);
    Ok(Some(AccessRecord {
        metadata: look_up(endpoint, named.as_deref(), timeouts).await?,
        endpoint: endpoint.clone(),
        refusal,
        forged,
    }))
}

/// The opening request, with another `Authorization` or with none.
async fn open_with(
    endpoint: &Endpoint,
    token: Option<String>,
    era: Era,
    timeouts: Timeouts,
) -> Result<Exchange> {
    let mut endpoint = endpoint.clone();
    endpoint.headers.shift_remove("authorization");
    endpoint
        .headers
        .extend(token.map(|token| ("authorization".to_owned(), token)));
    let target = Target::Http(endpoint);
    let mut record = Probe::open(&target, era, era.version(), timeouts)
        .await?
        .finish()
        .await;
    Ok(record
        .challenged
        .unwrap_or_else(|| record.exchanges.remove(0)))
}

async fn look_up(
    endpoint: &Endpoint,
    named: Option<&str>,
    timeouts: Timeouts,
) -> Result<MetadataLookup> {
    if let Some(named) = named {
        return Ok(match Url::parse(named) {
            Ok(url) if is_own_origin(endpoint, &url) => MetadataLookup::Fetched(
                get(endpoint, url.path(), url.query(), timeouts)
                    .await?
                    .into(),
            ),
            Ok(url) if url.has_host() => MetadataLookup::Elsewhere(named.to_owned()),
            _ => MetadataLookup::NotUrl(named.to_owned()),
        });
    }
    let own = format!("{WELL_KNOWN}{}", endpoint.url.path().trim_end_matches('/'));
    for path in [&own, WELL_KNOWN] {
        let got = get(endpoint, path, None, timeouts).await?;
        // A site may answer any path with its front page.
        let is_document =
            |head: &HttpResponse| head.status == 200 && head.text().trim_start().starts_with('{');
        if got.http_response.as_ref().is_some_and(is_document) {
            return Ok(MetadataLookup::Fetched(got.into()));
        }
    }
    Ok(MetadataLookup::Absent)
}

/// From the server's own address, and with none of the user's credentials.
async fn get(
    endpoint: &Endpoint,
    path: &str,
    query: Option<&str>,
    timeouts: Timeouts,
) -> Result<Exchange> {
    let mut public = endpoint.clone();
    public.url.set_query(query);
    public.headers.retain(|name, _| name == "host");
    let mut client = Client::new(&Target::Http(public), Era::Legacy, timeouts)?;
    let headers = Headers::from([("accept".into(), "application/json".into())]);
    let ticket = client.send_http("GET", Some(path), headers, String::new());
    // The rule sees how far it got.
    let _ = client.finish(ticket).await;
    Ok(client.take_whole(ticket))
}

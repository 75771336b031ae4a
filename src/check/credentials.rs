//! Hides the credentials that turned up during a play, once its verdict has been given.

use reqwest::Url;
use serde_json::Value;

use super::{Failure, Outcome, StepRecord, view::form_fields};
use crate::{
    course::template::Values,
    protocol::{Exchange, Party, TokenContents},
    wire::Secrets,
};

/// OAuth's names for them, in a query, a form or a JSON body.
const SECRET_FIELDS: [&str; 4] = ["access_token", "refresh_token", "id_token", "client_secret"];

/// A lesson with one party beside the exercise has only the made-up values that it sends itself.
pub fn hide_credentials(outcome: &mut Outcome) {
    if outcome.steps.iter().all(|step| step.beside.is_empty()) {
        return;
    }
    let secrets = Secrets::hiding_jwts();
    for exchange in outcome.steps.iter_mut().flat_map(exchanges) {
        learn(&secrets, exchange);
    }
    for record in &mut outcome.steps {
        hide_in_record(&secrets, record);
    }
    for exchange in &mut outcome.follow_up {
        secrets.hide_in_exchange(exchange);
    }
    secrets.hide_in_text(&mut outcome.stderr);
    match &mut outcome.failure {
        Some(Failure::Mismatch(differences)) => {
            for difference in differences {
                secrets.hide_in_text(&mut difference.label);
                secrets.hide_in_json(&mut difference.expected);
                secrets.hide_in_json(&mut difference.actual);
            }
        }
        Some(Failure::Wire(fault)) => secrets.hide_in_fault(fault),
        Some(Failure::Panic(panic)) => secrets.hide_in_text(&mut panic.message),
        Some(Failure::Stuck(text) | Failure::Uncaptured(text)) => secrets.hide_in_text(text),
        _ => {}
    }
}

fn exchanges(record: &mut StepRecord) -> impl Iterator<Item = &mut Exchange> {
    record.exchanges.iter_mut().chain(&mut record.beside)
}

/// Notes an exchange's credentials, and keeps what its tokens say, since that is the lesson.
fn learn(secrets: &Secrets, exchange: &mut Exchange) {
    let is_ours = exchange.sender() == Some(&Party::Check);
    let (Some(request), response) = (&mut exchange.http_request, &mut exchange.http_response)
    else {
        return;
    };
    let header = request.headers.get("authorization");
    request.token = header
        .into_iter()
        .chain([&request.url])
        .find_map(|text| TokenContents::of_first_in(text));
    // The check's own include near misses, such as a user's name.
    if let Some(header) = header.filter(|_| !is_ours || request.token.is_some()) {
        secrets.add_credential(header.rsplit(' ').next().unwrap_or_default());
    }
    let url = Url::parse(&request.url).ok();
    let query = url.as_ref().and_then(Url::query).unwrap_or_default();
    let form = exchange.request.as_str().unwrap_or_default();
    let mut answer = Value::Null;
    if let Some(response) = response {
        answer = serde_json::from_slice(&response.body).unwrap_or_default();
        let issued = answer["access_token"].as_str();
        response.token = issued.and_then(TokenContents::of_first_in);
    }
    for fields in [&form_fields(query), &form_fields(form), &answer] {
        let found = SECRET_FIELDS
            .iter()
            .filter_map(|name| fields[name].as_str());
        found.for_each(|value| secrets.add_credential(value));
    }
}

fn hide_in_record(secrets: &Secrets, record: &mut StepRecord) {
    exchanges(record).for_each(|exchange| secrets.hide_in_exchange(exchange));
    if let Some((args, stdout)) = &mut record.run {
        let texts = args.iter_mut().chain([stdout]);
        texts.for_each(|text| secrets.hide_in_text(text));
    }
    for request in &mut record.model_requests {
        let messages = request.answer.iter_mut().chain([&mut request.body]);
        messages.for_each(|message| secrets.hide_in_json(message));
    }
    for value in record.observed.values_mut().chain([&mut record.view]) {
        secrets.hide_in_json(value);
    }
    // An explanation fills labels and paths with these.
    let mut hidden = Values::default();
    for (name, value) in record.values.iter().filter(|(_, value)| !value.is_object()) {
        let mut value = value.clone();
        secrets.hide_in_json(&mut value);
        hidden.set(name.to_owned(), value);
    }
    record.values = hidden;
}

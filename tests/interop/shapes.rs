//! Our rules against the official schemas and the official TypeScript client.

use std::fs;

use serde_json::{Value, json};
use workbook::{
    diagnosis::{Severity, rules, transcript::Transcript},
    protocol::{Era, Exchange, Message, results},
};

use crate::{
    peers::{self, SECONDS, with_args},
    schema::schemas,
    support::{User, fixture, forms},
};

const REVISIONS: [&str; 4] = ["2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];

/// A valid result with every field that we know, its method, and its name in the schema.
fn samples(era: Era) -> Vec<(&'static str, &'static str, Value)> {
    let icons = json!([{ "src": "https://example.com/a.png", "mimeType": "image/png", "sizes": ["any"], "theme": "dark" }]);
    let notes =
        json!({ "audience": ["user"], "priority": 0.5, "lastModified": "2026-01-31T09:30:00Z" });
    let with = |mut base: Value, more: Value| {
        base.as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        base
    };
    let named = |more| {
        with(
            json!({ "name": "a", "title": "A", "description": "A", "icons": icons }),
            more,
        )
    };
    let block = |more| with(json!({ "annotations": notes, "_meta": {} }), more);
    let info = named(json!({ "version": "1", "websiteUrl": "https://example.com" }));
    let capabilities = json!({
        "tools": { "listChanged": true }, "prompts": { "listChanged": true }, "resources": { "listChanged": true, "subscribe": true },
        "logging": {}, "completions": {}, "experimental": { "a": {} }, "extensions": { "com.example/a": {} },
        "tasks": { "list": {}, "cancel": {}, "requests": { "tools": { "call": {} } } },
    });
    let schema = json!({ "$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object", "properties": { "a": {} }, "required": ["a"] });
    let hints = json!({ "title": "A", "readOnlyHint": true, "destructiveHint": true, "idempotentHint": true, "openWorldHint": true });
    let tool = named(
        json!({ "inputSchema": schema, "outputSchema": schema, "annotations": hints, "execution": { "taskSupport": "optional" }, "_meta": {} }),
    );
    let resource = block(named(
        json!({ "uri": "a:b", "mimeType": "text/plain", "size": 1 }),
    ));
    let template = block(named(
        json!({ "uriTemplate": "a:{b}", "mimeType": "text/plain" }),
    ));
    let prompt = named(
        json!({ "arguments": [{ "name": "a", "title": "A", "description": "A", "required": true }], "_meta": {} }),
    );
    let contents =
        |key: &str| json!({ "uri": "a:b", "mimeType": "text/plain", key: "AAAA", "_meta": {} });
    let text = block(json!({ "type": "text", "text": "a" }));
    let media = |kind| block(json!({ "type": kind, "data": "AAAA", "mimeType": "a/b" }));
    let embedded = block(json!({ "type": "resource", "resource": contents("text") }));
    let link = with(resource.clone(), json!({ "type": "resource_link" }));
    let page = |key: &str, entry| json!({ key: [entry], "nextCursor": "a" });
    let mut samples = vec![
        ("tools/list", "ListToolsResult", page("tools", tool)),
        (
            "resources/list",
            "ListResourcesResult",
            page("resources", resource),
        ),
        (
            "resources/templates/list",
            "ListResourceTemplatesResult",
            page("resourceTemplates", template),
        ),
        ("prompts/list", "ListPromptsResult", page("prompts", prompt)),
        (
            "resources/read",
            "ReadResourceResult",
            json!({ "contents": [contents("text"), contents("blob")] }),
        ),
        (
            "tools/call",
            "CallToolResult",
            json!({ "content": [text, media("image"), media("audio"), embedded], "isError": false, "structuredContent": {} }),
        ),
        ("tools/call", "CallToolResult", json!({ "content": [link] })),
        (
            "prompts/get",
            "GetPromptResult",
            json!({ "description": "A", "messages": [{ "role": "user", "content": text }] }),
        ),
        (
            "completion/complete",
            "CompleteResult",
            json!({ "completion": { "values": ["a"], "total": 1, "hasMore": false } }),
        ),
    ];
    let opening = json!({ "capabilities": capabilities, "instructions": "A" });
    let common = if era == Era::Legacy {
        let own = json!({ "protocolVersion": era.version(), "serverInfo": info });
        samples.push(("initialize", "InitializeResult", with(opening, own)));
        json!({ "_meta": {} })
    } else {
        let own = json!({ "supportedVersions": [era.version()] });
        samples.push(("server/discover", "DiscoverResult", with(opening, own)));
        let ask = |params| json!({ "method": "elicitation/create", "params": params });
        let form = ask(
            json!({ "mode": "form", "message": "A", "requestedSchema": { "type": "object", "properties": {}, "required": [] } }),
        );
        let visit = ask(json!({ "mode": "url", "message": "A", "url": "https://example.com" }));
        let sample = json!({ "method": "sampling/createMessage", "params": { "messages": [], "maxTokens": 1 } });
        let asks = json!({ "form": form, "visit": visit, "sample": sample, "roots": { "method": "roots/list" } });
        let asking =
            json!({ "resultType": "input_required", "inputRequests": asks, "requestState": "a" });
        samples.push(("tools/call", "InputRequiredResult", asking));
        json!({ "resultType": "complete", "ttlMs": 0, "cacheScope": "public", "_meta": { "io.modelcontextprotocol/serverInfo": info } })
    };
    let whole = |(method, name, own)| (method, name, with(common.clone(), own));
    samples.into_iter().map(whole).collect()
}

/// The value with each part in turn removed, and replaced by one of each other type.
fn mutations(value: &Value) -> Vec<(String, Value)> {
    let parts: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, part)| (key.clone(), part))
            .collect(),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, part)| (index.to_string(), part))
            .collect(),
        _ => Vec::new(),
    };
    let mut all = Vec::new();
    for (key, part) in parts {
        let others = [
            Value::Null,
            json!(true),
            json!(7),
            json!("a"),
            json!([]),
            json!({}),
        ];
        let others = others
            .into_iter()
            .filter(|other| std::mem::discriminant(other) != std::mem::discriminant(part));
        let retyped = others.map(|other| (format!(" = {other}"), other));
        for (change, new) in retyped.chain(mutations(part)) {
            let mut copy = value.clone();
            match &mut copy {
                Value::Array(items) => items[key.parse::<usize>().unwrap()] = new,
                object => object[&key] = new,
            }
            all.push((format!("/{key}{change}"), copy));
        }
        let mut copy = value.clone();
        if copy
            .as_object_mut()
            .and_then(|fields| fields.remove(&key))
            .is_some()
        {
            all.push((format!("/{key} removed"), copy));
        }
    }
    all
}

fn official(revision: &str, name: &str) -> jsonschema::Validator {
    let file = fs::read(schemas().join(revision).join("schema.json")).unwrap();
    let mut schema: Value = serde_json::from_slice(&file).unwrap();
    let folder = if schema["$defs"].is_object() {
        "$defs"
    } else {
        "definitions"
    };
    schema["$ref"] = format!("#/{folder}/{name}").into();
    jsonschema::options()
        .should_validate_formats(false)
        .build(&schema)
        .unwrap()
}

fn gets_an_error(era: Era, method: &str, result: &Value) -> bool {
    let mut exchange = Exchange::new(era, Message::request(method, Value::Null).body(era));
    exchange.reply = Some(json!({ "jsonrpc": "2.0", "id": 1, "result": result }));
    let findings = rules::findings(&exchange, &Transcript(Vec::new()));
    findings.iter().any(|one| one.severity == Severity::Error)
}

#[test]
fn our_shapes_agree_with_the_official_schemas() {
    let (mut differences, mut count) = (Vec::new(), 0);
    for revision in REVISIONS {
        let era = Era::of(revision);
        for (method, name, sample) in samples(era) {
            // A host reads an older revision's later fields as the era's latest defines them.
            let (own, latest) = (official(revision, name), official(era.version(), name));
            assert!(latest.is_valid(&sample), "{revision} {name}");
            assert!(!gets_an_error(era, method, &sample), "{revision} {name}");
            for (change, result) in mutations(&sample) {
                // There we follow the TypeScript client, which is stricter.
                if era == Era::Legacy && change.starts_with("/capabilities/extensions") {
                    continue;
                }
                count += 1;
                let is_valid = own.is_valid(&result) && latest.is_valid(&result);
                if results::misfits(method, &result, revision).is_empty() != is_valid {
                    differences.push(format!("{revision} {name} {change}: valid is {is_valid}"));
                }
                if revision == era.version() && !is_valid && !gets_an_error(era, method, &result) {
                    differences.push(format!("{revision} {name} {change}: no error"));
                }
            }
        }
    }
    println!("{count} changed results");
    assert!(
        count > 4000 && differences.is_empty(),
        "{}",
        differences.join("\n")
    );
}

/// Why the TypeScript client rejects each, if it does.
async fn rejections(servers: &[Value]) -> Vec<Option<String>> {
    let user = User::new();
    user.write("servers.json", serde_json::to_vec(servers).unwrap());
    let judge = with_args(peers::node("judge.cjs"), ["servers.json"]);
    let verdicts: Vec<_> =
        serde_json::from_value(peers::run(&user, judge).await.exits(0).json()).unwrap();
    assert_eq!(verdicts.len(), servers.len());
    verdicts
}

#[tokio::test]
async fn every_result_that_the_typescript_client_rejects_gets_an_error() {
    let (mut servers, mut ours) = (Vec::new(), Vec::new());
    for era in [Era::Modern, Era::Legacy] {
        // The client would go on to answer the questions.
        for (method, _, sample) in samples(era)
            .into_iter()
            .filter(|one| one.1 != "InputRequiredResult")
        {
            for (change, result) in [(String::new(), sample.clone())]
                .into_iter()
                .chain(mutations(&sample))
            {
                ours.push((
                    format!("{era} {method} {change}"),
                    gets_an_error(era, method, &result),
                ));
                servers.push(json!({ "era": era, "method": method, "result": result }));
            }
        }
    }
    let judged = ours.iter().zip(rejections(&servers).await);
    let rejected: Vec<_> = judged
        .filter_map(|(ours, why)| Some((ours, why?)))
        .collect();
    let missed = rejected.iter().filter(|((_, has_error), _)| !has_error);
    let missed: Vec<_> = missed
        .map(|((change, _), why)| format!("{change}: {:.90?}", why.replace('\n', " ")))
        .collect();
    println!("{} of {} rejected", rejected.len(), servers.len());
    assert!(
        rejected.len() > 1000 && missed.is_empty(),
        "{}",
        missed.join("\n")
    );
}

/// Put the other way round, the client takes every server in which we find no error.
#[tokio::test]
async fn every_server_that_the_typescript_client_rejects_gets_an_error() {
    let known_to_be_rejected = [
        "set:tool:/outputSchema={\"type\":\"array\"}",
        "drop:initialize:/serverInfo/version",
        "set:initialize:/protocolVersion=\"1.0\"",
        "error:ping=-32601",
        "error:tools/list=-32603",
    ];
    // The plain suite proves that the rest get an error.
    let is_advice = |form: &&forms::Form| form.1.starts_with("advice");
    let on_stdio = forms::ON_STDIO
        .iter()
        .chain(forms::IN_CONTENT)
        .filter(is_advice)
        .map(|form| (form.0, false));
    let on_http = forms::ON_HTTP
        .iter()
        .filter(is_advice)
        .map(|form| (form.0, true));
    let known = known_to_be_rejected.map(|switches| (switches, false));
    let (user, program) = (User::new(), fixture("mistaken"));
    let (mut servers, mut running) = (Vec::new(), Vec::new());
    for (switches, is_http) in on_stdio
        .chain(on_http)
        .chain(known)
        .chain([("", false), ("", true)])
    {
        let args: Vec<_> = switches.split(' ').collect();
        let mut server = json!({ "command": program, "args": args, "switches": switches });
        let mut target = [&["--", program.as_str()], &args[..]].concat();
        let http = is_http.then(|| forms::MistakenOnHttp::start(switches));
        let url = http.as_ref().map(|http| format!("{}/mcp", http.origin));
        if let Some(url) = &url {
            (server["url"], target) = (url.as_str().into(), vec!["--url", url]);
        }
        let diagnose = [&["diagnose", "--json", "--timeout", SECONDS], &target[..]].concat();
        let report = peers::workbook(&user, &diagnose).await.json();
        let has_error = report["findings"][0]["severity"] == "error";
        if known_to_be_rejected.contains(&switches) {
            assert!(has_error, "{switches}");
            server["era"] = "legacy".into();
            servers.push(server);
        } else if !has_error {
            for era in report["eras"].as_array().unwrap() {
                server["era"] = era.clone();
                servers.push(server.clone());
            }
            running.extend(http);
        }
    }
    let judged = servers.iter().zip(rejections(&servers).await);
    let is_known = |server: &Value| {
        known_to_be_rejected
            .iter()
            .any(|known| server["switches"] == *known)
    };
    let surprises: Vec<_> = judged
        .filter(|(server, why)| why.is_some() != is_known(server))
        .collect();
    assert!(surprises.is_empty(), "{surprises:#?}");
}

//! The switches of the `mistaken` fixture, each with the one finding that they must bring.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use super::fixture;

pub type Form = (&'static str, &'static str);

pub const ON_STDIO: &[Form] = &[
    ("banner", "error stdout-noise"),
    ("coloured-log", "error stdout-noise"),
    ("json-log", "error stdout-noise"),
    ("json-log-with-result", "error stdout-noise"),
    ("blank-line", "error stdout-noise"),
    ("prefix", "error stdout-noise"),
    ("prints-requests modern-only", "error stdout-noise"),
    ("debug", "error reply-not-json"),
    ("number-text", "error text-not-string"),
    ("pretty", "error multiline-json"),
    ("lsp", "error lsp-framing"),
    ("dies-at-once", "error exits-early"),
    ("one-reply", "error exits-early"),
    ("legacy-only dies-on-probe", "advice dies-on-probe"),
    ("constant-id", "error id-mismatch"),
    ("id-as-text", "error id-mismatch"),
    ("id-as-number", "error id-mismatch"),
    (
        "modern-only answers-notifications",
        "error answered-notification",
    ),
    (
        "legacy-only answers-notifications",
        "error answered-notification",
    ),
    ("no-jsonrpc", "error malformed-response"),
    ("both", "error malformed-response"),
    ("neither", "error malformed-response"),
    ("null-cursor", "error malformed-response"),
    ("null-title", "error malformed-response"),
    ("any-method modern-only", "error unknown-method-accepted"),
    ("any-method legacy-only", "error unknown-method-accepted"),
    ("any-version modern-only", "error version-echo"),
    ("any-version legacy-only", "error version-echo"),
    ("no-result-type", "error missing-result-fields"),
    ("uncached-list", "error missing-result-fields"),
    ("uncached-read", "error missing-result-fields"),
    ("undeclared-tools", "error undeclared-capability"),
    ("undeclared-resources", "error undeclared-capability"),
    (
        "undeclared-prompts legacy-only",
        "error undeclared-capability",
    ),
    ("unserved-prompts", "error unserved-capability"),
    ("no-inputSchema", "error input-schema-root"),
    ("array-schema", "error input-schema-root"),
    ("untyped-schema", "error input-schema-root"),
    ("empty-contents", "error empty-contents"),
    ("empty-contents legacy-only", "advice empty-contents"),
    ("unknown-tool-succeeds", "advice unknown-tool-as-result"),
    ("no-description", "advice tool-undescribed"),
    ("spaced-name", "advice tool-name"),
    ("ref", "advice schema-portability"),
    ("nullable", "advice schema-portability"),
    ("uint32", "advice schema-portability"),
];

/// These show only once a time limit has run out.
pub const AFTER_A_WAIT: &[Form] = &[
    ("no-newline", "error unterminated-reply"),
    ("buffered", "error unterminated-reply"),
    ("silent", "error no-reply"),
    ("ignores-unknown modern-only", "error no-reply"),
    ("zero-is-absent modern-only", "error id-mismatch"),
    ("lingers modern-only", "advice ignores-eof"),
];

pub const ON_HTTP: &[Form] = &[
    ("any-origin", "error origin-unchecked"),
    ("any-origin legacy-only older", "error origin-unchecked"),
    ("dies-on-list", "error no-reply"),
    ("origin=400", "error origin-unchecked"),
    ("any-mcp-method", "error headers-unchecked"),
    ("any-mcp-name", "error headers-unchecked"),
    ("notification-204", "error answered-notification"),
    ("notification-body", "error answered-notification"),
    (
        "answers-notifications modern-only",
        "error answered-notification",
    ),
    ("zero-is-absent", "error id-mismatch"),
    ("id-as-text", "error id-mismatch"),
    ("no-jsonrpc", "error malformed-response"),
    ("any-mcp-protocol-version", "error headers-unchecked"),
    ("status-of-32020=200", "error wrong-refusal"),
    ("code-32020=-32600", "error wrong-refusal"),
    (
        "code-32022=-32603 status-of-32603=500",
        "error wrong-refusal",
    ),
    ("status-of-32601=200", "error wrong-refusal"),
    ("never-decodes", "error wrong-refusal"),
    ("any-version-header", "error wrong-refusal"),
    ("get=404", "error wrong-refusal"),
    ("session=s1 ended-session=400", "error wrong-refusal"),
    ("legacy-only tools/call=500", "advice unusual-refusal"),
    ("session=s\t1", "error session-id"),
    ("tools/list=500", "error list-failed"),
    ("notifications/initialized=400", "error opening-refused"),
    ("no-content-type", "error content-type"),
    ("content-type=text/plain", "error content-type"),
    ("content-type=text/event-stream", "error content-type"),
    (
        "legacy-only events content-type=application/json",
        "error content-type",
    ),
    ("latin-1", "error not-utf8"),
    ("latin-1 events", "error not-utf8"),
];

/// More on stdio: results and schemas that are wrong, and legal ones that hosts refuse.
#[rustfmt::skip]
pub const IN_CONTENT: &[Form] = &[
    ("drop:initialize:/serverInfo/version", "error result-shape"),
    ("legacy-only drop:initialize:/protocolVersion", "error result-shape"),
    ("set:initialize:/capabilities/logging=true", "error result-shape"),
    ("set:server/discover:/instructions=[]", "error result-shape"),
    ("set:tool:/annotations={\"readOnlyHint\":\"yes\"}", "error result-shape"),
    ("set:tool:/outputSchema=\"none\"", "error result-shape"),
    ("no-name", "error result-shape"),
    ("set:tools/list:/tools={}", "error result-shape"),
    ("drop:resources/list:/resources/0/name", "error result-shape"),
    ("set:resources/list:/resources/0/annotations={\"lastModified\":\"2026-01-31T09:30:00\"}", "error result-shape"),
    ("set:resources/read:/contents=[{\"uri\":\"a:b\",\"blob\":\"data:image/png;base64,AA\"}]", "error result-shape"),
    ("legacy-only set:resources/read:/contents/0/uri=\"menu.txt\"", "error result-shape"),
    ("set:prompts/get:/messages/0/role=\"system\"", "error result-shape"),
    ("older set:prompts/get:/messages/0/content={\"type\":\"resource_link\",\"uri\":\"a:b\",\"name\":\"b\"}", "error result-shape"),
    ("private-last-page", "error result-shape"),
    ("set:prompts/list:/prompts=null", "error malformed-response"),
    ("set:reply:/took=3", "error malformed-response"),
    ("set:tools/list:/ttlMs=0.5", "error missing-result-fields"),
    ("set:tools/list:/resultType=\"banana\"", "error unknown-result-type"),
    ("set:prompts/list:/resultType=\"input_required\"", "error unknown-result-type"),
    ("set:initialize:/protocolVersion=\"1.0\"", "error unknown-version"),
    ("set:initialize:/protocolVersion=\"2026-07-28\"", "error unknown-version"),
    ("set:item:=true", "error boolean-schema"),
    ("modern-only set:item:=true", "advice boolean-schema"),
    ("set:tool:/outputSchema={\"type\":\"array\",\"items\":{}}", "error structured-not-object"),
    ("set:item:/type=\"strng\"", "error invalid-schema"),
    ("set:item:/required=true", "error invalid-schema"),
    ("set:item:/exclusiveMinimum=true", "error invalid-schema"),
    ("set:item:={\"type\":\"array\",\"items\":[{}]}", "error invalid-schema"),
    ("set:tool:/inputSchema/required=null", "error invalid-schema"),
    ("set:tool:/outputSchema={\"type\":\"object\",\"properties\":{\"a\":{\"$ref\":\"#/$defs/A\"}}}", "error invalid-schema"),
    ("set:item:/x-mcp-header=\"a:b\"", "error header-annotation"),
    ("set:item:={\"type\":\"number\",\"x-mcp-header\":\"Qty\"}", "error header-annotation"),
    ("set:prompts/list:/nextCursor=\"\"", "error endless-list"),
    ("endless-line", "error oversized-reply"),
    ("latin-1", "error not-utf8"),
    ("wants-roots", "error uninvited-request"),
    ("logs", "error unrequested-log"),
    ("modern-only logs set:server/discover:/capabilities/logging={}", "error unrequested-log"),
    ("changing set:acknowledgment:/params/_meta={}", "error unacknowledged-subscription"),
    ("changing error:subscriptions/listen=-32601", "advice listed-but-refused"),
    ("error:prompts/get=-32603", "advice listed-but-refused"),
    ("error:prompts/get=-32601", "error unserved-capability"),
    ("error:tools/list=-32603", "error list-failed"),
    ("error:resources/templates/list=-32603", "error list-failed"),
    ("error:ping=-32601", "error ping-refused"),
    ("error:ping=-32603", "error ping-refused"),
    ("set:ping:/status=\"ok\"", "error ping-refused"),
    ("modern-only error:server/discover=-32601", "error opening-refused"),
    ("legacy-only error:initialize=-32603", "error opening-refused"),
    ("code-32022=-32603", "error wrong-refusal"),
    ("drop:reply:/error/data", "error wrong-refusal"),
    ("modern-only error:missing-resource=-32002", "error wrong-refusal"),
    ("modern-only error:tools/call=-32050", "error wrong-refusal"),
    ("any-meta", "error wrong-refusal"),
    ("set:tool:/name=\"tea.brew\"", "advice tool-name-portability"),
    ("legacy-only older spaced-name", "advice tool-name-portability"),
    ("set:tool:/name=\"brew_1\"", "advice duplicate-tool"),
    ("many-tools", "advice too-many-tools"),
    ("set:item:/type=\"array\"", "advice array-without-items"),
    ("set:tool:/inputSchema/anyOf=[{}]", "advice root-combinator"),
    ("drop:tool:/inputSchema/properties", "advice no-properties"),
    ("set:tool:/inputSchema/properties/tags[]={}", "advice argument-name"),
    ("set:item:={\"type\":\"integer\",\"enum\":[1,2]}", "advice schema-subset"),
    ("set:tool:/inputSchema/required=[\"size\"]", "advice schema-subset"),
    ("set:item:/pattern=\"(tea\"", "advice schema-unloadable"),
    ("set:tool:/outputSchema={\"type\":\"object\",\"$ref\":\"https://example.com/a\"}", "advice schema-unloadable"),
];

/// On HTTP, with a good token.
#[rustfmt::skip]
pub const WITH_A_TOKEN: &[Form] = &[
    ("wants-token no-challenge", "error missing-challenge"),
    ("wants-token unquoted-challenge", "error missing-challenge"),
    ("wants-token no-metadata", "error resource-metadata"),
    ("wants-token names=/metadata", "error resource-metadata"),
    ("wants-token metadata-as-text", "error resource-metadata"),
    ("wants-token resource-path=/other", "error resource-metadata"),
    ("wants-token drop:metadata:/resource", "error resource-metadata"),
    ("wants-token set:metadata:/authorization_servers=[]", "error resource-metadata"),
    ("wants-token set:metadata:/authorization_servers/0=\"http://auth.example.com\"", "error resource-metadata"),
    ("wants-token set:metadata:/scopes_supported=\"tea\"", "error resource-metadata"),
    ("wants-token set:metadata:/resource=\"https://shop.example.com/mcp\"", "advice resource-metadata"),
    ("wants-token plain-challenge no-metadata", "advice no-sign-in"),
    ("wants-token any-token", "error token-unchecked"),
    ("wants-token bad-token=500", "error wrong-refusal"),
    ("wants-token no-token=403", "error wrong-refusal"),
];

pub struct MistakenOnHttp {
    process: Child,
    pub origin: String,
}

impl MistakenOnHttp {
    pub fn start(switches: &str) -> Self {
        let mut process = Command::new(fixture("mistaken"))
            .args(switches.split(' '))
            .env("MCP_ADDR", "127.0.0.1:0")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let origin = lines.next().unwrap().unwrap();
        Self { process, origin }
    }
}

impl Drop for MistakenOnHttp {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

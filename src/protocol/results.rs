//! The shapes of what a server sends. The interop suite holds them to the official schemas.
//!
//! A host reads every legacy revision with one parser, so a field that came in a later legacy
//! revision has its shape in an earlier one too.

use serde_json::Value;

use super::{
    Era::{Legacy, Modern},
    shape::{Misfit, Shape, Shape::*, ShapeField, optional, required},
};

const OBJECT: Shape = Object(&[]);
const TEXTS: Shape = ListOf(&Text);
const ROLE: Shape = Word(&["user", "assistant"]);

const META: ShapeField = optional("_meta", OBJECT);
const NAME: ShapeField = required("name", Text);
const TITLE: ShapeField = optional("title", Text);
const DESCRIPTION: ShapeField = optional("description", Text);
const URI: ShapeField = required("uri", Uri);
const MIME_TYPE: ShapeField = optional("mimeType", Text);
const CURSOR: ShapeField = optional("nextCursor", Text);
const TTL: ShapeField = required("ttlMs", Count).only_in(Modern);
const SCOPE: ShapeField = required("cacheScope", Word(&["public", "private"])).only_in(Modern);
const LIST_CHANGED: ShapeField = optional("listChanged", Boolean);
const DIALECT: ShapeField = optional("$schema", Text);
const OF_OBJECTS: ShapeField = required("type", Word(&["object"]));

const ICON: Shape = Object(&[
    required("src", Uri),
    MIME_TYPE,
    optional("sizes", TEXTS),
    optional("theme", Word(&["light", "dark"])),
]);
const ICONS: ShapeField = optional("icons", ListOf(&ICON));

const ANNOTATIONS: ShapeField = optional(
    "annotations",
    Object(&[
        optional("audience", ListOf(&ROLE)),
        optional("priority", Fraction),
        optional("lastModified", Timestamp),
    ]),
);

const IMPLEMENTATION: Shape = Object(&[
    NAME,
    required("version", Text),
    TITLE,
    DESCRIPTION,
    ICONS,
    optional("websiteUrl", Uri),
]);

const TASK_REQUESTS: Shape = Object(&[optional("tools", Object(&[optional("call", OBJECT)]))]);
const TASKS: Shape = Object(&[
    optional("list", OBJECT),
    optional("cancel", OBJECT),
    optional("requests", TASK_REQUESTS),
]);
const CAPABILITIES: Shape = Object(&[
    optional("tools", Object(&[LIST_CHANGED])),
    optional("prompts", Object(&[LIST_CHANGED])),
    optional(
        "resources",
        Object(&[LIST_CHANGED, optional("subscribe", Boolean)]),
    ),
    optional("completions", OBJECT),
    optional("logging", OBJECT),
    optional("experimental", MapOf(&OBJECT)),
    // Not in a legacy schema, but the official TypeScript client reads it there too.
    optional("extensions", MapOf(&OBJECT)),
    optional("tasks", TASKS).only_in(Legacy),
]);

const LEGACY_SCHEMA: Shape = Object(&[
    DIALECT,
    OF_OBJECTS,
    optional("properties", MapOf(&OBJECT)),
    optional("required", TEXTS),
]);
const TOOL_ANNOTATIONS: Shape = Object(&[
    TITLE,
    optional("readOnlyHint", Boolean),
    optional("destructiveHint", Boolean),
    optional("idempotentHint", Boolean),
    optional("openWorldHint", Boolean),
]);
const TASK_SUPPORT: ShapeField =
    optional("taskSupport", Word(&["forbidden", "optional", "required"]));
const TOOL: Shape = Object(&[
    NAME,
    TITLE,
    DESCRIPTION,
    ICONS,
    META,
    optional("annotations", TOOL_ANNOTATIONS),
    required("inputSchema", Object(&[DIALECT, OF_OBJECTS])).only_in(Modern),
    optional("outputSchema", Object(&[DIALECT])).only_in(Modern),
    required("inputSchema", LEGACY_SCHEMA).only_in(Legacy),
    optional("outputSchema", LEGACY_SCHEMA).only_in(Legacy),
    optional("execution", Object(&[TASK_SUPPORT])).only_in(Legacy),
]);

const RESOURCE: Shape = Object(&[
    URI,
    NAME,
    TITLE,
    DESCRIPTION,
    MIME_TYPE,
    optional("size", Integer),
    ANNOTATIONS,
    ICONS,
    META,
]);
const TEMPLATE: Shape = Object(&[
    required("uriTemplate", Text),
    NAME,
    TITLE,
    DESCRIPTION,
    MIME_TYPE,
    ANNOTATIONS,
    ICONS,
    META,
]);
const ARGUMENT: Shape = Object(&[NAME, TITLE, DESCRIPTION, optional("required", Boolean)]);
const PROMPT: Shape = Object(&[
    NAME,
    TITLE,
    DESCRIPTION,
    optional("arguments", ListOf(&ARGUMENT)),
    ICONS,
    META,
]);
const PROMPT_MESSAGE: Shape = Object(&[
    required("role", ROLE),
    required("content", Choice(content_block)),
]);
const COMPLETION: Shape = Object(&[
    required("values", TEXTS),
    optional("total", Integer),
    optional("hasMore", Boolean),
]);

/// What every result has.
const RESULT: Shape = Object(&[
    required("resultType", Text).only_in(Modern),
    optional(
        "_meta",
        Object(&[optional("io.modelcontextprotocol/serverInfo", IMPLEMENTATION).only_in(Modern)]),
    ),
]);

const RESULTS: &[(&str, &[ShapeField])] = &[
    (
        "initialize",
        &[
            required("protocolVersion", Text),
            required("capabilities", CAPABILITIES),
            required("serverInfo", IMPLEMENTATION),
            optional("instructions", Text),
        ],
    ),
    (
        "server/discover",
        &[
            required("supportedVersions", TEXTS),
            required("capabilities", CAPABILITIES),
            optional("instructions", Text),
            TTL,
            SCOPE,
        ],
    ),
    (
        "tools/list",
        &[required("tools", ListOf(&TOOL)), CURSOR, TTL, SCOPE],
    ),
    (
        "tools/call",
        &[
            required("content", ListOf(&Choice(content_block))),
            optional("isError", Boolean),
            optional("structuredContent", OBJECT).only_in(Legacy),
        ],
    ),
    (
        "resources/list",
        &[required("resources", ListOf(&RESOURCE)), CURSOR, TTL, SCOPE],
    ),
    (
        "resources/templates/list",
        &[
            required("resourceTemplates", ListOf(&TEMPLATE)),
            CURSOR,
            TTL,
            SCOPE,
        ],
    ),
    (
        "resources/read",
        &[required("contents", ListOf(&Choice(contents))), TTL, SCOPE],
    ),
    (
        "prompts/list",
        &[required("prompts", ListOf(&PROMPT)), CURSOR, TTL, SCOPE],
    ),
    (
        "prompts/get",
        &[required("messages", ListOf(&PROMPT_MESSAGE)), DESCRIPTION],
    ),
    ("completion/complete", &[required("completion", COMPLETION)]),
];

const INPUT_REQUIRED: &[ShapeField] = &[
    optional("inputRequests", MapOf(&Choice(input_request))),
    optional("requestState", Text),
];

const LEVEL: Shape = Word(&[
    "debug",
    "info",
    "notice",
    "warning",
    "error",
    "critical",
    "alert",
    "emergency",
]);

/// Their `params`.
const NOTIFICATIONS: &[(&str, &[ShapeField])] = &[
    (
        "notifications/progress",
        &[
            required("progressToken", Id),
            required("progress", Number),
            optional("total", Number),
            optional("message", Text),
        ],
    ),
    (
        "notifications/message",
        &[
            required("level", LEVEL),
            required("data", Any),
            optional("logger", Text),
        ],
    ),
    ("notifications/resources/updated", &[URI]),
    (
        "notifications/subscriptions/acknowledged",
        &[required("notifications", OBJECT)],
    ),
];

/// The error -32022.
pub const UNSUPPORTED_VERSION: Shape = Object(&[required(
    "data",
    Object(&[required("supported", TEXTS), required("requested", Text)]),
)]);

fn content_block(block: &Value, revision: &str) -> Shape {
    const TEXT: Shape = Object(&[required("text", Text), ANNOTATIONS, META]);
    const MEDIA: Shape = Object(&[
        required("data", Base64),
        required("mimeType", Text),
        ANNOTATIONS,
        META,
    ]);
    const EMBEDDED: Shape = Object(&[required("resource", Choice(contents)), ANNOTATIONS, META]);
    const OF_2024: Shape = Object(&[required("type", Word(&["text", "image", "resource"]))]);
    const OF_MARCH_2025: Shape = Object(&[required(
        "type",
        Word(&["text", "image", "audio", "resource"]),
    )]);
    const OF_TODAY: Shape = Object(&[required(
        "type",
        Word(&["text", "image", "audio", "resource", "resource_link"]),
    )]);
    match block["type"].as_str() {
        Some("text") => TEXT,
        Some("image") => MEDIA,
        Some("resource") => EMBEDDED,
        _ if revision < "2025-03-26" => OF_2024,
        Some("audio") => MEDIA,
        _ if revision < "2025-06-18" => OF_MARCH_2025,
        Some("resource_link") => RESOURCE,
        _ => OF_TODAY,
    }
}

fn contents(contents: &Value, _: &str) -> Shape {
    const TEXT: Shape = Object(&[URI, required("text", Text), MIME_TYPE, META]);
    const BLOB: Shape = Object(&[URI, required("blob", Base64), MIME_TYPE, META]);
    if contents["text"].is_string() || contents.get("blob").is_none() {
        TEXT
    } else {
        BLOB
    }
}

/// As far as its `params`. The fields of a form and the messages for a model are not looked into.
fn input_request(request: &Value, _: &str) -> Shape {
    const MESSAGE: ShapeField = required("message", Text);
    const FORM_SCHEMA: Shape = Object(&[
        DIALECT,
        OF_OBJECTS,
        required("properties", MapOf(&OBJECT)),
        optional("required", TEXTS),
    ]);
    const FORM: Shape = Object(&[
        MESSAGE,
        optional("mode", Word(&["form", "url"])),
        required("requestedSchema", FORM_SCHEMA),
    ]);
    const SAMPLE: Shape = Object(&[
        required("messages", ListOf(&OBJECT)),
        required("maxTokens", Integer),
    ]);
    const BY_FORM: Shape = Object(&[required("params", FORM)]);
    const BY_URL: Shape = Object(&[required("params", Object(&[MESSAGE, required("url", Uri)]))]);
    const SAMPLING: Shape = Object(&[required("params", SAMPLE)]);
    const OTHER: Shape = Object(&[required(
        "method",
        Word(&["elicitation/create", "sampling/createMessage", "roots/list"]),
    )]);
    match request["method"].as_str() {
        Some("elicitation/create") if request["params"]["mode"] == "url" => BY_URL,
        Some("elicitation/create") => BY_FORM,
        Some("sampling/createMessage") => SAMPLING,
        _ => OTHER,
    }
}

fn shape_in(table: &[(&str, &'static [ShapeField])], method: &str) -> Option<Shape> {
    let row = table.iter().find(|(known, _)| *known == method);
    row.map(|(_, fields)| Object(fields))
}

/// Where a result departs from what `revision` defines for its method.
pub fn misfits<'a>(method: &str, result: &'a Value, revision: &str) -> Vec<Misfit<'a>> {
    let own = match (super::Era::of(revision), result["resultType"].as_str()) {
        (Modern, Some("input_required")) => Some(Object(INPUT_REQUIRED)),
        // A task stands in for the result.
        (Modern, Some("task")) => None,
        (Legacy, _) if method == "tools/call" && result["task"]["taskId"].is_string() => None,
        _ => shape_in(RESULTS, method),
    };
    let shapes = [RESULT].into_iter().chain(own);
    shapes
        .flat_map(|shape| shape.misfits(result, revision))
        .collect()
}

/// The same for the `params` of a notification.
pub fn notification_misfits<'a>(notification: &'a Value, revision: &str) -> Vec<Misfit<'a>> {
    let method = notification["method"].as_str().unwrap_or_default();
    let shape = shape_in(NOTIFICATIONS, method);
    shape.map_or(Vec::new(), |shape| {
        shape.misfits(&notification["params"], revision)
    })
}

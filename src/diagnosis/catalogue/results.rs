//! Replies that hosts cannot take. `diagnose` and `repl` name them.

mistakes! { IN_RESULTS:
    RESULT_SHAPE "result-shape" Error {
        why: "Hosts validate each result against the schema of its method. One wrong field loses \
            all of it, such as every tool in the list.",
        fix: "Give each field that is named the type that it must have.",
        spec: Both("basic/index#schema"),
    }
    UNKNOWN_RESULT_TYPE "unknown-result-type" Error {
        why: "`resultType` tells a host how to read the rest, and it must reject a value that it \
            does not know.",
        fix: "Send `\"complete\"`. Only a call, a read or a prompt may be `\"input_required\"`, \
            and any other value needs an extension that the client has declared.",
        spec: Modern("basic/index#resulttype"),
    }
    UNKNOWN_VERSION "unknown-version" Error {
        why: "A host disconnects when it does not know the version that the server answers with.",
        fix: "Answer with the date of the revision that you implement, such as `2025-11-25`. \
            Your program's own version belongs in `serverInfo`.",
        spec: Legacy("basic/lifecycle#version-negotiation"),
    }
    INVALID_SCHEMA "invalid-schema" Error {
        why: "Hosts compile a tool's schemas, and model APIs check them. Anthropic's and OpenAI's \
            refuse the whole request for one that is not valid.",
        fix: "Correct each place that is named. Without `$schema`, the dialect is JSON Schema \
            2020-12.",
        spec: Both("basic/index#schema-validation"),
    }
    BOOLEAN_SCHEMA "boolean-schema" Error {
        why: "The legacy schema wants an object for each property, so a legacy host rejects the \
            whole list. Gemini's API refuses `true` at any depth.",
        fix: "Write the schema as an object. `{}` allows any value, and one with a `type` tells \
            the model more.",
        spec: Legacy("server/tools#tool"),
        Rmcp: "schemars makes `true` of `serde_json::Value`: use a type of your own, or \
            `serde_json::Map`.",
    }
    HEADER_ANNOTATION "header-annotation" Error {
        why: "A host on HTTP must leave the tool out of its list, so the model never sees it.",
        fix: "Put `x-mcp-header` only on a string, an integer or a boolean that is reached \
            through `properties` alone. Give each a name of its own that is legal for a header.",
        spec: Modern("server/tools#x-mcp-header"),
    }
    OUTPUT_MISMATCH "output-mismatch" Error {
        why: "An output schema is a promise. The official clients check it, and turn the result \
            into an error.",
        fix: "Return `structuredContent` that fits the `outputSchema` with every success, or \
            list the tool without one.",
        spec: Both("server/tools#output-schema"),
    }
    ENDLESS_LIST "endless-list" Error {
        why: "A host follows `nextCursor` until there is none, so it never finishes connecting.",
        fix: "Read the request's `cursor`, and leave `nextCursor` out of the last page. An empty \
            string is a cursor too.",
        spec: Both("server/utilities/pagination#response-format"),
    }
    OVERSIZED_REPLY "oversized-reply" Error {
        why: "A host holds a message in memory until it ends, and drops a server whose message \
            goes on and on.",
        fix: "End each message, with a newline on stdio. Send a long list in pages.",
        spec: Both("server/utilities/pagination#pagination-model"),
    }
    CONTENT_TYPE "content-type" Error {
        why: "A host chooses how to read the body by this header, and does not guess.",
        fix: "Send `Content-Type: application/json` with one JSON object, or `text/event-stream` \
            with `data:` lines.",
        spec: Each(
            "basic/transports/streamable-http#sending-messages",
            "basic/transports#sending-messages-to-the-server"
        ),
    }
    NOT_UTF8 "not-utf8" Error {
        why: "Hosts decode every message as UTF-8. Some then fail, and others garble the text.",
        fix: "Encode what you send as UTF-8, whatever the system's own encoding is.",
        spec: Each("basic/transports/index#messages", "basic/transports"),
        Python: "In Python, call `sys.stdout.reconfigure(encoding=\"utf-8\")`.",
    }
    SESSION_ID "session-id" Error {
        why: "A host sends the id back in a header, where other characters are refused or \
            changed on the way.",
        fix: "Use only visible ASCII, with no space. A random UUID will do.",
        spec: Legacy("basic/transports#session-management"),
    }
    UNREQUESTED_LOG "unrequested-log" Error {
        why: "A host that has not agreed to log messages has nowhere to put them.",
        fix: "Declare `logging` in `capabilities`, or log to stderr.",
        spec: Both("server/utilities/logging#capabilities"),
        Modern: "Send `notifications/message` only for a request that has a log level in its \
            `_meta`.",
    }
    UNINVITED_REQUEST "uninvited-request" Error {
        why: "A host that has not declared the capability refuses the request, and whatever \
            waits for the answer fails.",
        fix: "Look at the client's `capabilities` in `initialize` first, and do without what it \
            lacks.",
        spec: Legacy("basic/lifecycle#operation"),
    }
    UNACKNOWLEDGED_SUBSCRIPTION "unacknowledged-subscription" Error {
        why: "A host waits for the acknowledgment, and knows the subscription's messages by \
            their id.",
        fix: "Answer `subscriptions/listen` first with `notifications/subscriptions/acknowledged`, \
            with the request's id as `io.modelcontextprotocol/subscriptionId` in its `_meta`.",
        spec: Modern("basic/patterns/subscriptions#acknowledgment"),
    }
}

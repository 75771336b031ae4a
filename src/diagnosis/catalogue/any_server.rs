//! The mistakes that show without knowing what a server is for.

mistakes! { ANY_SERVER:
    STDOUT_NOISE "stdout-noise" Error {
        why: "A host parses every line of stdout as a message. Anything else is a parse error, \
            and some hosts drop the connection at the first one.",
        fix: "Send banners and logs to stderr.",
        spec: Each("basic/transports/stdio#receiving-messages", "basic/transports#stdio"),
        Rust: "In Rust, use `eprintln!`.",
        Rmcp: "If you use `tracing`, give its subscriber `.with_writer(std::io::stderr)`.",
        Python: "In Python, use `print(…, file=sys.stderr)`.",
        Node: "In Node, use `console.error`.",
    }
    MULTILINE_JSON "multiline-json" Error {
        why: "A newline ends a message, so a host sees several broken messages and no reply.",
        fix: "Write each message as compact JSON on one line.",
        spec: Each("basic/transports/stdio#receiving-messages", "basic/transports#stdio"),
        Rust: "In Rust, use `to_string` or `{}`, not `to_string_pretty` or `{:#}`.",
        Python: "In Python, call `json.dumps` without `indent`.",
        Node: "In Node, call `JSON.stringify` with one argument.",
    }
    REPLY_NOT_JSON "reply-not-json" Error {
        why: "A host reads each line as JSON. It cannot read this one, and goes on waiting for \
            the reply.",
        fix: "Turn the reply into JSON before you print it.",
        spec: Each("basic/transports/stdio#receiving-messages", "basic/transports#stdio"),
        Rust: "In Rust, build a `Value` with `json!`, and print it with `{}`, not `{:?}`.",
        Python: "In Python, print `json.dumps(reply)`.",
        Node: "In Node, print `JSON.stringify(reply)`.",
    }
    LSP_FRAMING "lsp-framing" Error {
        why: "That is the Language Server Protocol's framing. An MCP host neither sends nor \
            reads headers on stdio.",
        fix: "Drop the headers, and write each message as one line of JSON.",
        spec: Each("basic/transports/stdio#receiving-messages", "basic/transports#stdio"),
    }
    UNTERMINATED_REPLY "unterminated-reply" Error {
        why: "A host reads up to a newline and keeps stdin open, so it waits until it times out.",
        fix: "Answer each line as it arrives, end the reply with a newline, and flush.",
        spec: Each("basic/transports/stdio#receiving-messages", "basic/transports#stdio"),
        Rust: "In Rust, `println!` does both; `print!` and `BufWriter` do neither.",
        Python: "In Python, use `print(…, flush=True)`.",
        Node: "In Node, read with `readline` and write with `console.log`.",
    }
    NO_REPLY "no-reply" Error {
        why: "A host waits for the reply to every request, and then reports that the server \
            timed out.",
        fix: "Answer every request, with an error if need be. Look for a branch that sends \
            nothing, or for code that waits for ever. If the server is only slow, raise \
            `--timeout`.",
        spec: Both("basic/index#responses"),
        Rmcp: "In Rust, a lock that is taken twice waits for ever.",
        Python: "In Python, printed text waits in a buffer until it is flushed.",
    }
    EXITS_EARLY "exits-early" Error {
        why: "A host starts the server once and sends it many requests. All that the user sees \
            is that the connection closed.",
        fix: "Go on reading requests until stdin closes. If the program stopped on an error, its \
            stderr says which.",
        spec: Each("basic/transports/stdio#shutdown", "basic/lifecycle#shutdown"),
        Rmcp: "With rmcp, end `main` with `service.waiting().await?`.",
        FastMcp: "With FastMCP, end the file with `mcp.run()`.",
    }
    DIES_ON_PROBE "dies-on-probe" Advice {
        why: "A host that speaks both eras opens with `server/discover`, and falls back to \
            `initialize` on the same process.",
        fix: "Answer an unknown request with an error and carry on, even before `initialize`. \
            A newer SDK may do so already.",
        spec: Modern("basic/transports/stdio#backward-compatibility"),
    }
    IGNORES_EOF "ignores-eof" Advice {
        why: "Closing stdin is how a host stops a server. One that stays has to be killed, and \
            outlives a host that crashes.",
        fix: "Leave the loop at the end of input, and stop any thread or timer that keeps the \
            process alive.",
        spec: Each("basic/transports/stdio#shutdown", "basic/lifecycle#shutdown"),
        Rust: "In Rust, `read_line` returns 0 there.",
        Python: "In Python, `for line in sys.stdin` ends by itself.",
        Node: "In Node, exit on readline's `close` event.",
    }
    ID_MISMATCH "id-mismatch" Error {
        why: "The id is all that ties a reply to its request. A host drops a reply that it \
            cannot match, and goes on waiting.",
        fix: "Copy the request's `id` into the reply as a JSON value, without converting it. \
            It may be a string, and 0 is an id like any other.",
        spec: Both("basic/index#responses"),
    }
    ANSWERED_NOTIFICATION "answered-notification" Error {
        why: "Nothing is waiting for that answer, so a host reports it as an invalid message.",
        fix: "Send no reply to a message that has no `id`, not even an error.",
        spec: Both("basic/index#notifications"),
        Http: "Accept it with status 202 and no body.",
    }
    MALFORMED_RESPONSE "malformed-response" Error {
        why: "Hosts validate each message against the schema, and discard one that does not fit.",
        fix: "Send `\"jsonrpc\": \"2.0\"`, the `id`, and exactly one of `result` and `error`. \
            Leave out a field that has no value, rather than sending `null`.",
        spec: Both("basic/index#responses"),
    }
    TEXT_NOT_STRING "text-not-string" Error {
        why: "The schema makes `text` a string, so a host that validates results rejects this \
            one.",
        fix: "Turn the value into a string first.",
        spec: Both("server/tools#text-content"),
        Rust: "In Rust, use `.to_string()` or `format!`.",
        Python: "In Python, use `str`, or `json.dumps` for data.",
        Node: "In Node, use `String`, or `JSON.stringify` for data.",
    }
    UNKNOWN_METHOD_ACCEPTED "unknown-method-accepted" Error {
        why: "Hosts try methods to learn what a server can do, and take a result for a yes.",
        fix: "Match on the method, and answer every other one with error -32601.",
        spec: Both("basic/index#error-responses"),
    }
    VERSION_ECHO "version-echo" Error {
        why: "A newer host believes the server, and goes on in a revision that the server has \
            never heard of.",
        fix: "Compare the version with those that you implement.",
        spec: Each(
            "basic/versioning#protocol-version-negotiation",
            "basic/lifecycle#version-negotiation"
        ),
        Modern: "Refuse any other in `_meta` with error -32022.",
        Legacy: "Answer any other in `initialize` with your latest legacy version.",
    }
    MISSING_RESULT_FIELDS "missing-result-fields" Error {
        why: "The modern schema requires them, so a host that validates results rejects this one.",
        fix: "Put `\"resultType\": \"complete\"` in every finished result. One that may be \
            cached, such as a discovery or a list, also needs `ttlMs` (0 or more) and \
            `cacheScope` (`\"public\"` or `\"private\"`).",
        spec: Modern("server/utilities/caching#cacheable-results"),
    }
    UNDECLARED_CAPABILITY "undeclared-capability" Error {
        why: "A host asks only for what is declared, so the user never sees them.",
        fix: "Add the key to `capabilities`, with an object such as `{}` as its value.",
        spec: Each("server/discover#discoverresult", "basic/lifecycle#capability-negotiation"),
        Rmcp: "With rmcp, call its `enable_…()` method on the capabilities in `get_info`.",
    }
    UNSERVED_CAPABILITY "unserved-capability" Error {
        why: "A host lists whatever is declared as soon as it connects, and reports the error as \
            a broken server.",
        fix: "Answer the list method, even with an empty list, or stop declaring the capability.",
        spec: Each("server/discover#discoverresult", "basic/lifecycle#capability-negotiation"),
    }
    INPUT_SCHEMA_ROOT "input-schema-root" Error {
        why: "Arguments are always an object. A host that validates the list rejects all of it \
            for one such tool.",
        fix: "Give every tool an `inputSchema` with `\"type\": \"object\"`, even one with no \
            arguments, and put the arguments under `properties`.",
        spec: Both("server/tools#tool"),
        Rmcp: "With rmcp, put a struct with named fields inside `Parameters<…>`.",
    }
    EMPTY_CONTENTS "empty-contents" Error {
        why: "A host cannot tell a missing resource from an empty one, and gives the model \
            nothing without saying why.",
        fix: "Answer with an error that says the resource was not found.",
        spec: Both("server/resources#error-handling"),
        Modern: "The modern code is -32602.",
        Legacy: "The legacy code is -32002.",
        Rmcp: "With rmcp, return `ErrorData::resource_not_found`.",
    }
    ORIGIN_UNCHECKED "origin-unchecked" Error {
        why: "Through DNS rebinding, any web page that the user opens can call a server on \
            their own computer.",
        fix: "Answer 403 when `Origin` is present and is not one that you allow.",
        spec: Each(
            "basic/transports/streamable-http#security-%26-endpoint",
            "basic/transports#security-warning"
        ),
        Rmcp: "With rmcp, set `with_allowed_origins` on the `StreamableHttpServerConfig`.",
        FastMcp: "With FastMCP, pass `host=\"127.0.0.1\"` to `run`.",
    }
    HEADERS_UNCHECKED "headers-unchecked" Error {
        why: "A gateway allows a request by its headers, and the server acts on its body. If \
            they may differ, a caller can slip anything past the gateway.",
        fix: "Before acting, compare `MCP-Protocol-Version`, `Mcp-Method` and `Mcp-Name` with \
            the body. Answer 400 with error -32020 if one is missing or differs.",
        spec: Modern("basic/transports/streamable-http#server-validation"),
    }
    UNKNOWN_TOOL_AS_RESULT "unknown-tool-as-result" Advice {
        why: "A result says that the tool ran, so the host does not learn that its list of \
            tools is wrong.",
        fix: "Check the name first, and answer an unknown one with error -32602.",
        spec: Both("server/tools#error-handling"),
    }
    TOOL_UNDESCRIBED "tool-undescribed" Advice {
        why: "A model chooses a tool by its description, and can only guess from a name.",
        fix: "Give the tool a `description` that says what it does and when to use it.",
        spec: Both("server/tools#tool"),
        Rmcp: "With rmcp, write a `///` comment above `#[tool]`.",
        FastMcp: "With FastMCP, give the function a docstring.",
    }
    TOOL_NAME "tool-name" Advice {
        why: "Hosts hand the name to a model's API, which may refuse the whole request for it.",
        fix: "Use 1 to 128 ASCII letters, digits, `_`, `-` and `.`. Put the name for people in \
            `title`.",
        spec: Both("server/tools#tool-names"),
    }
    SCHEMA_PORTABILITY "schema-portability" Advice {
        why: "It is valid JSON Schema, but Gemini's API refuses `$ref` and a list of types, and \
            hosts that validate with Ajv warn about each format that it does not know.",
        fix: "Write each type in place with no `$ref`, give an optional argument a default in \
            place of `null`, and leave `format` off integers.",
        spec: Both("basic/index#json-schema-usage"),
        Rmcp: "With schemars, use `#[schemars(inline)]`, and `#[serde(default)]` in place of \
            `Option`.",
    }
}

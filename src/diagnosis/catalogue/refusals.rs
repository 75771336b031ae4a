//! Refusing what has to be served, or refusing in a way that a host cannot act on.

mistakes! { IN_REFUSALS:
    OPENING_REFUSED "opening-refused" Error {
        why: "A host can do nothing with a server until the opening has succeeded.",
        fix: "Answer the requests that open a conversation.",
        spec: Each("server/discover", "basic/lifecycle#initialization"),
        Modern: "Every modern server must implement `server/discover`.",
        Legacy: "If `initialize` asks for a version that you lack, answer with one that you have. \
            Then accept `notifications/initialized`.",
    }
    LIST_FAILED "list-failed" Error {
        why: "A host lists whatever is declared as soon as it connects. Without the list it has \
            nothing to offer.",
        fix: "Find the cause in the error or in the server's log, and answer with the list. It \
            may be empty, and its request may have no `params`.",
        spec: Both("server/tools#listing-tools"),
    }
    PING_REFUSED "ping-refused" Error {
        why: "A legacy host pings to see that the connection is alive, and may drop one that \
            fails.",
        fix: "Answer `ping` with the result `{}`.",
        spec: Legacy("basic/utilities/ping#behavior-requirements"),
    }
    WRONG_REFUSAL "wrong-refusal" Error {
        why: "A host decides by the status and the code whether to try another version, start a \
            new session, sign in or give up.",
        fix: "Answer each request that is named in the way that it must be answered.",
        spec: Each("basic/index#error-codes", "basic/transports#streamable-http"),
    }
    UNUSUAL_REFUSAL "unusual-refusal" Advice {
        why: "The specification recommends another answer, and a host may take this one for a \
            broken server.",
        fix: "Answer each request that is named in the usual way.",
        spec: Both("basic/index#error-responses"),
    }
    LISTED_BUT_REFUSED "listed-but-refused" Advice {
        why: "A host offers whatever the server announces, and the user then gets this error.",
        fix: "Serve it, or stop announcing it.",
        spec: Each("server/discover#discoverresult", "basic/lifecycle#capability-negotiation"),
    }
    MISSING_CHALLENGE "missing-challenge" Error {
        why: "HTTP requires a challenge with every 401. It is where a host learns how to sign in.",
        fix: "Send `WWW-Authenticate: Bearer resource_metadata=\"URL\"` with the 401, where URL \
            is the full address of your protected-resource metadata.",
        spec: Each(
            "basic/authorization/authorization-server-discovery#protected-resource-metadata-discovery-requirements",
            "basic/authorization#protected-resource-metadata-discovery-requirements"
        ),
    }
    RESOURCE_METADATA "resource-metadata" Error {
        why: "A host finds the authorization server in this document, and stops signing in if it \
            cannot read it or if it is about another server.",
        fix: "Serve it as JSON, to a GET with no token. Put the server's own URL in `resource`, \
            and at least one issuer's HTTPS URL in `authorization_servers`.",
        spec: Each(
            "basic/authorization/authorization-server-discovery#authorization-server-location",
            "basic/authorization#authorization-server-location"
        ),
    }
    NO_SIGN_IN "no-sign-in" Advice {
        why: "A scheme of your own is allowed, but then no host can sign its user in. Each user \
            has to paste a token into the host's settings.",
        fix: "To use MCP's authorization, serve protected-resource metadata, and name its URL as \
            `resource_metadata` in a `Bearer` challenge.",
        spec: Each(
            "basic/authorization/authorization-server-discovery#protected-resource-metadata-discovery-requirements",
            "basic/authorization#protected-resource-metadata-discovery-requirements"
        ),
    }
    TOKEN_UNCHECKED "token-unchecked" Error {
        why: "Anyone can make up a token, and a host is never told that its own has expired.",
        fix: "Validate the token of every request: who issued it, that it is for this server, \
            and that it has not expired. Answer 401 to any other.",
        spec: Each("basic/authorization/index#token-handling", "basic/authorization#token-handling"),
    }
}

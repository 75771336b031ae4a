//! Legal tools that some hosts and model APIs refuse, as their users have reported.

mistakes! { FOR_HOSTS:
    TOOL_NAME_PORTABILITY "tool-name-portability" Advice {
        why: "Claude Desktop, Anthropic's API and OpenAI's take only letters, digits, `_` and \
            `-` in a name, and Claude Desktop at most 64. One other name fails every request.",
        fix: "Use `_` in place of any other character, and keep the name short: a host may put \
            the server's name in front of it.",
        spec: Both("server/tools#tool-names"),
    }
    DUPLICATE_TOOL "duplicate-tool" Advice {
        why: "A call names its tool, so only one of them can ever run.",
        fix: "Give each tool a name of its own, and list it on one page only.",
        spec: Both("server/tools#tool-names"),
    }
    TOO_MANY_TOOLS "too-many-tools" Advice {
        why: "OpenAI's API and VS Code take at most 128 tools in a request, from all servers \
            together.",
        fix: "Join tools that differ in one argument, or let the user choose which sets to load.",
        spec: Nowhere,
    }
    ARRAY_WITHOUT_ITEMS "array-without-items" Advice {
        why: "VS Code, OpenAI's API and Gemini's refuse an array that does not say what it holds, \
            and the whole request fails.",
        fix: "Give each array an `items` schema.",
        spec: Both("basic/index#json-schema-usage"),
    }
    ROOT_COMBINATOR "root-combinator" Advice {
        why: "Anthropic's API and OpenAI's refuse `oneOf`, `anyOf` and `allOf` at the top of an \
            input schema. A host then drops the tool, or every request fails.",
        fix: "List all the arguments under `properties`, say in their descriptions which go \
            together, and check that in the tool.",
        spec: Both("basic/index#json-schema-usage"),
        Rmcp: "With rmcp, put a struct inside `Parameters<…>`, and flatten no enum into it.",
    }
    NO_PROPERTIES "no-properties" Advice {
        why: "OpenAI's API, on Azure too, refuses an input schema that has no `properties`, unless \
            the host adds them.",
        fix: "Add `\"properties\": {}`.",
        spec: Both("basic/index#json-schema-usage"),
    }
    ARGUMENT_NAME "argument-name" Advice {
        why: "Anthropic's API refuses the whole request for an argument whose name is not 1 to 64 \
            ASCII letters, digits, `_`, `-` and `.`.",
        fix: "Rename the argument, and translate it inside the tool.",
        spec: Both("basic/index#json-schema-usage"),
    }
    SCHEMA_SUBSET "schema-subset" Advice {
        why: "Gemini's API takes only a subset of JSON Schema, and refuses the whole request for \
            anything outside it.",
        fix: "Give each schema one `type`, use `enum` only for strings, and define under \
            `properties` every name that is `required`.",
        spec: Both("basic/index#json-schema-usage"),
    }
    SCHEMA_UNLOADABLE "schema-unloadable" Advice {
        why: "A host fetches no schema, need know no dialect but 2020-12, and reads a pattern as \
            JavaScript does. The official TypeScript client fails the calls of a tool whose \
            output schema it cannot load.",
        fix: "Write the schema in JSON Schema 2020-12, with all that it refers to under `$defs`, \
            and its patterns in JavaScript's syntax.",
        spec: Both("basic/index#json-schema-usage"),
    }
}

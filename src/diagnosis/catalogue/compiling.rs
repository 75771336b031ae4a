//! The mistakes that keep an exercise from compiling.

mistakes! { IN_COMPILING:
    PARAMETERS_WRAPPER "parameters-wrapper" Error {
        why: "rmcp finds the arguments, and the schema that a host is shown, by the \
            `Parameters` wrapper.",
        fix: "Put the arguments in one struct that derives `Deserialize` and `JsonSchema`, and \
            take it as `Parameters(args): Parameters<YourStruct>`.",
        spec: Both("server/tools#tool"),
    }
    SCHEMARS_VERSION "schemars-version" Error {
        why: "Each version has its own `JsonSchema` trait, so the one that you derived is not \
            the one from which rmcp makes the schema.",
        fix: "Depend on the version that rmcp uses, which `cargo tree -i schemars` shows, or \
            write `use rmcp::schemars;` and drop your own.",
        spec: Both("basic/index#json-schema-usage"),
    }
    UNKNOWN_PARAMETER "unknown-parameter" Error {
        why: "rmcp fills in each parameter by its type, and knows only a few types.",
        fix: "Besides `&self` and `Parameters`, take only rmcp's own types, such as \
            `RequestContext<RoleServer>`, and take them by value.",
        spec: Nowhere,
    }
    TOOL_RETURN_TYPE "tool-return-type" Error {
        why: "rmcp has to turn what a tool returns into text, structured content or an error.",
        fix: "Return a `String`, a `Json<T>` or a `CallToolResult`, or a `Result` of one with a \
            `String` as its error.",
        spec: Nowhere,
    }
    PROMPT_RETURN_TYPE "prompt-return-type" Error {
        why: "A prompt's result is a list of messages. It has no `isError`, so it can fail only \
            with a protocol error.",
        fix: "Return a `Vec<PromptMessage>`, such as `vec![PromptMessage::new_text(Role::User, \
            text)]`, or a `GetPromptResult`.",
        spec: Nowhere,
    }
    MISSING_DERIVE "missing-derive" Error {
        why: "`Deserialize` reads a value from JSON, `Serialize` writes it, and `JsonSchema` \
            describes it to the host.",
        fix: "Derive the trait for the type, and for the type of each of its fields.",
        spec: Nowhere,
    }
    BORROWED_ARGUMENT "borrowed-argument" Error {
        why: "The request is gone by the time that the method runs, so the arguments must own \
            their data.",
        fix: "Use `String` in place of `&str` and `Vec<T>` in place of `&[T]`, and remove any \
            lifetime from the struct.",
        spec: Nowhere,
    }
    SHARED_SELF "shared-self" Error {
        why: "Calls can run at the same time, so they all share the server through `&self`.",
        fix: "Take `&self`. Keep what changes in a `Mutex`, and change it through \
            `.lock().unwrap()`.",
        spec: Nowhere,
    }
    ROUTER_ATTRIBUTE "router-attribute" Error {
        why: "The router attribute collects the marked methods of one `impl`, and the handler \
            attribute answers requests from that collection.",
        fix: "Put `#[tool_router]` on the one `impl` that holds the `#[tool]` methods, and \
            `#[tool_handler]` on `impl ServerHandler`. Prompts have their own three.",
        spec: Nowhere,
    }
    ERROR_CONVERSION "error-conversion" Error {
        why: "`?` and `Err` hand the error to the caller, so it has to be of the type that the \
            function declares.",
        fix: "Convert the error with `map_err`, or make one for a `None` with `ok_or`.",
        spec: Nowhere,
    }
    NON_EXHAUSTIVE "non-exhaustive" Error {
        why: "The library may add fields to that struct, so it lets no other crate list them, \
            even with `..`.",
        fix: "Start from its `new` or `default`, and then call its `with_…` methods or set its \
            fields.",
        spec: Nowhere,
    }
    HELD_ACROSS_AWAIT "held-across-await" Error {
        why: "At an `.await` the work may move to another thread, and everything that is still \
            alive has to move with it.",
        fix: "Take the lock inside a block `{ … }` that ends before the `.await`, and copy out \
            what you need. `drop` is not always enough. To wait while you hold it, use \
            `tokio::sync::Mutex`.",
        spec: Nowhere,
    }
    STATE_NOT_SHARED "state-not-shared" Error {
        why: "Calls run on several threads at once, so what they change needs a lock.",
        fix: "Keep it in an `Arc<Mutex<T>>`.",
        spec: Nowhere,
    }
    MISSING_CLONE "missing-clone" Error {
        why: "Each request gets a clone, and only what is inside an `Arc` is shared between the \
            clones.",
        fix: "Put `#[derive(Clone)]` above it, and keep what changes in an `Arc<Mutex<…>>`.",
        spec: Nowhere,
    }
    NOT_ASYNC "not-async" Error {
        why: "Only async code can wait with `.await`, and it runs only on a runtime such as \
            tokio's.",
        fix: "Write `async fn`, and put `#[tokio::main]` above `main`.",
        spec: Nowhere,
    }
    MISSING_AWAIT "missing-await" Error {
        why: "An async call gives a future, and `.await` gets the value from it. Other calls give \
            the value at once.",
        fix: "Write `.await` after the async call.",
        spec: Nowhere,
    }
    BORROWED_TOO_LONG "borrowed-too-long" Error {
        why: "A task or a message can outlive the function that makes it, so it has to own all \
            that it holds.",
        fix: "Give it a copy of its own, made with `.to_string()` or `.clone()`, and with no \
            `&`.",
        spec: Nowhere,
    }
    MISSING_IMPORT "missing-import" Error {
        why: "A file knows a library's names only through its `use` lines.",
        fix: "Add a `use` line for it at the top of the file.",
        spec: Nowhere,
    }
    OUTDATED_NAME "outdated-name" Error {
        why: "rmcp has renamed types since many of its tutorials were written.",
        fix: "Use the name that the lesson uses.",
        spec: Nowhere,
    }
    TRAIT_SIGNATURE "trait-signature" Error {
        why: "rmcp calls these methods through the trait, which decides their signatures.",
        fix: "Copy the signature from the lesson.",
        spec: Nowhere,
    }
    UNCONVERTED_VALUE "unconverted-value" Error {
        why: "Rust converts no value to another type unless the code says so.",
        fix: "Wrap, unwrap or convert the value.",
        spec: Nowhere,
    }
    ATTRIBUTE_SYNTAX "attribute-syntax" Error {
        why: "An attribute or a macro has a small language of its own, and knows only a few \
            forms.",
        fix: "Write it in the form that the lesson shows.",
        spec: Nowhere,
    }
    READ_ONLY_REFERENCE "read-only-reference" Error {
        why: "A `&` reference only lets you read. Methods that lend a value to be changed end in \
            `_mut`.",
        fix: "Use the `_mut` method, on a variable that is declared with `mut`.",
        spec: Nowhere,
    }
    VALUE_CONSUMED "value-consumed" Error {
        why: "A task, or a method that takes `self`, takes the value away, so later lines cannot \
            use it.",
        fix: "Copy out or clone what you need before that line.",
        spec: Nowhere,
    }
    LIBRARY_CALL "library-call" Error {
        why: "The library does this in another way.",
        fix: "Make the call as the lesson shows it.",
        spec: Nowhere,
    }
    SERVICE_FACTORY "service-factory" Error {
        why: "rmcp calls the factory for a new server again and again.",
        fix: "Pass a closure that clones the server: `move || Ok(server.clone())`.",
        spec: Nowhere,
    }
    AXUM_HANDLER "axum-handler" Error {
        why: "axum fills in a handler's parameters from the request by their types, and sends \
            what it returns.",
        fix: "Make it an `async fn` that takes only extractors, with the body last, and returns a \
            response. Hold no lock or `Rc` across an `.await`.",
        spec: Nowhere,
    }
    AXUM_MIDDLEWARE "axum-middleware" Error {
        why: "axum calls middleware with any extractors, then the request, and then the rest of \
            the chain.",
        fix: "Make it an `async fn` that ends with `request: Request, next: Next` and returns a \
            `Response`. Hold no lock, `Rc` or `&Request` across an `.await`.",
        spec: Nowhere,
    }
    AXUM_ROUTE "axum-route" Error {
        why: "`route` takes a handler under its HTTP method, `route_service` takes a service, and \
            `serve` takes a router that has its state.",
        fix: "Use `route(path, post(handler))` or `route_service(path, service)`, and end with \
            `with_state` if a handler takes `State`.",
        spec: Nowhere,
    }
}

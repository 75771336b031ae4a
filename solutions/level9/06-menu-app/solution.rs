use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{
    CallToolResult, ContentBlock, ExtensionCapabilities, Implementation, ListResourcesResult,
    MetaObject, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ReadResourceResult, Resource, ResourceContents, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::stdio;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt, object, tool, tool_handler, tool_router,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

const APPS: &str = "io.modelcontextprotocol/ui";
const PAGE_URI: &str = "ui://tea-shop/menu.html";
const PAGE_TYPE: &str = "text/html;profile=mcp-app";

/// The same for everyone. Its data arrives in messages, and is never pasted into the HTML.
const PAGE: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="color-scheme" content="light dark">
<title>Menu</title>
<style>
  body { font-family: system-ui, sans-serif; }
  button { margin: 0.25rem; padding: 0.5rem; font: inherit; }
</style>
<div id="menu"></div>
<p role="status" id="total">Choose something.</p>
<script>
  const waiting = new Map();
  const basket = [];
  let lastId = 0;

  const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  const request = (method, params) => new Promise((resolve, reject) => {
    waiting.set(++lastId, { resolve, reject });
    send({ id: lastId, method, params });
  });

  addEventListener("message", ({ source, data }) => {
    if (source !== parent || data?.jsonrpc !== "2.0") return;
    if (data.method === "ui/notifications/tool-result") {
      draw(data.params.structuredContent?.items ?? []);
    } else if (!data.method) {
      const caller = waiting.get(data.id);
      waiting.delete(data.id);
      if (data.error) caller?.reject(data.error);
      else caller?.resolve(data.result);
    } else if (["ping", "ui/resource-teardown"].includes(data.method)) {
      send({ id: data.id, result: {} });
    } else if ("id" in data) {
      send({ id: data.id, error: { code: -32601, message: "Method not found" } });
    }
  });

  function draw(items) {
    document.getElementById("menu").replaceChildren(...items.map((item) => {
      const button = document.createElement("button");
      // Not innerHTML, which would let a name run as a script.
      button.textContent = `${item.name} ${item.price}`;
      button.onclick = () => add(item.name);
      return button;
    }));
  }

  async function add(name) {
    const count = basket.push(name);
    let text;
    try {
      const result = await request("tools/call", {
        name: "price_basket",
        arguments: { items: basket },
      });
      text = result.isError ? result.content[0].text : `Total: ${result.structuredContent.total}`;
    } catch (error) {
      text = error.message;
    }
    // A slow reply must not replace a later one.
    if (count === basket.length) document.getElementById("total").textContent = text;
  }

  request("ui/initialize", {
    protocolVersion: "2026-01-26",
    appInfo: { name: "menu", version: "1.0.0" },
    appCapabilities: {},
  }).then(() => {
    send({ method: "ui/notifications/initialized" });
    new ResizeObserver(() => {
      const height = document.documentElement.offsetHeight;
      send({ method: "ui/notifications/size-changed", params: { height } });
    }).observe(document.documentElement);
  });
</script>
</html>
"#;

#[derive(Deserialize, JsonSchema)]
struct BasketArgs {
    /// The items' English or local names, once for each that is wanted.
    items: Vec<String>,
}

struct Shop;

#[tool_router]
impl Shop {
    /// Shows the tea shop's menu, with prices.
    #[tool(meta = MetaObject(object!({ "ui": { "resourceUri": PAGE_URI } })))]
    fn show_menu(&self) -> CallToolResult {
        let items = tea_shop::MENU.map(|item| json!({ "name": item.name, "price": item.price }));
        let lines = tea_shop::MENU.map(|item| format!("{}: {}", item.name, item.price));
        // The data is for the page. The text is for the model, and for a host with no pages.
        let mut result = CallToolResult::structured(json!({ "items": items }));
        result.content = vec![ContentBlock::text(lines.join("\n"))];
        result
    }

    /// Adds up the prices of some items.
    #[tool(meta = MetaObject(object!({ "ui": { "visibility": ["app"] } })))]
    fn price_basket(
        &self,
        Parameters(args): Parameters<BasketArgs>,
    ) -> Result<CallToolResult, String> {
        // Any client can call this, so it trusts the page no more than a model.
        let mut total = 0;
        for name in &args.items {
            let item = tea_shop::find(name).ok_or_else(|| format!("{name} is not on the menu."))?;
            total += u64::from(item.price);
        }
        Ok(CallToolResult::structured(json!({ "total": total })))
    }
}

#[tool_handler]
impl ServerHandler for Shop {
    fn get_info(&self) -> ServerConfig {
        let extensions = ExtensionCapabilities::from([(APPS.to_owned(), object!({}))]);
        let capabilities = ServerCapabilities::builder()
            .enable_extensions_with(extensions)
            .enable_resources()
            .enable_tools()
            .build();
        ServerConfig::new(capabilities).with_server_info(Implementation::new("tea-shop", "1.0.0"))
    }

    async fn list_resources(
        &self,
        _request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let page = Resource::new(PAGE_URI, "menu").with_mime_type(PAGE_TYPE);
        Ok(ListResourcesResult::with_all_items(vec![page]))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        if request.uri != PAGE_URI {
            let data = json!({ "uri": request.uri });
            return Err(ErrorData::resource_not_found("No such page", Some(data)));
        }
        let page = ResourceContents::text(PAGE, PAGE_URI).with_mime_type(PAGE_TYPE);
        Ok(ReadResourceResult::new(vec![page]).into())
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let service = Shop.serve(stdio()).await?;
    service.waiting().await?;
    Ok(())
}

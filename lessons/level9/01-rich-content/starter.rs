use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{
    Annotations, CallToolResult, ContentBlock, EmbeddedResource, Icon, ImageContent,
    Implementation, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource,
    ResourceContents, Role, ServerCapabilities, ServerConfig, TextContent,
};
use rmcp::service::RequestContext;
use rmcp::transport::stdio;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

/// The shop's stamp, a PNG of a teacup. A real server would use `include_bytes!`.
const STAMP: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR\0\0\0\x08\0\0\0\x08\x01\0\0\0\0\
    \xec\x74\x83\x26\0\0\0\x15IDAT\x78\xda\x63\xb8\xce\xf0\x9f\x81\x91\x81\x09\x88\xdb\x81\
    \x2c\x06\0\x1f\x60\x03\x61\x8c\x29\x13\x79\0\0\0\0IEND\xae\x42\x60\x82";

#[derive(Deserialize, JsonSchema)]
struct OrderArgs {
    /// The item's English or local name.
    item: String,
    /// Whether to include the itemised receipt itself, instead of a link to it.
    #[serde(default)]
    embed: bool,
}

#[derive(Clone)]
struct Receipt {
    uri: String,
    json: String,
}

impl Receipt {
    fn contents(&self) -> ResourceContents {
        ResourceContents::text(&self.json, &self.uri).with_mime_type("application/json")
    }
}

#[derive(Default)]
struct Shop {
    receipts: Mutex<Vec<Receipt>>,
}

#[tool_router]
impl Shop {
    /// Buys one item, and gives its receipt.
    // TODO: give the tool an icon.
    #[tool]
    fn buy(&self, Parameters(args): Parameters<OrderArgs>) -> Result<CallToolResult, String> {
        let item = tea_shop::find(&args.item)
            .ok_or_else(|| format!("{} is not on the menu.", args.item))?;
        let receipt = self.keep_receipt(item);

        // TODO: annotate the text. Add the stamp, and the receipt as a link or embedded.
        let summary = TextContent::new(format!("Bought one {} for {}.", item.name, item.price));
        Ok(CallToolResult::success(vec![ContentBlock::Text(summary)]))
    }

    /// Files a receipt under a new URI, where `read_resource` finds it.
    fn keep_receipt(&self, item: &tea_shop::Item) -> Receipt {
        let mut receipts = self.receipts.lock().expect("no holder panics");
        let receipt = Receipt {
            uri: format!("receipt://orders/{}", receipts.len() + 1),
            json: json!({ "item": item.name, "price": item.price }).to_string(),
        };
        receipts.push(receipt.clone());
        receipt
    }
}

#[tool_handler]
impl ServerHandler for Shop {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_resources()
            .build();
        ServerConfig::new(capabilities).with_server_info(Implementation::new("tea-shop", "1.0.0"))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let receipts = self.receipts.lock().expect("no holder panics");
        let Some(receipt) = receipts.iter().find(|receipt| receipt.uri == request.uri) else {
            let data = json!({ "uri": request.uri });
            return Err(ErrorData::resource_not_found("No such receipt", Some(data)));
        };
        Ok(ReadResourceResult::new(vec![receipt.contents()]).into())
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let service = Shop::default().serve(stdio()).await?;
    service.waiting().await?;
    Ok(())
}

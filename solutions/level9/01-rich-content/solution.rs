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
    #[tool(icons = vec![stamp_icon()])]
    fn buy(&self, Parameters(args): Parameters<OrderArgs>) -> Result<CallToolResult, String> {
        let item = tea_shop::find(&args.item)
            .ok_or_else(|| format!("{} is not on the menu.", args.item))?;
        let receipt = self.keep_receipt(item);

        // The text stands alone, since a host may show nothing else.
        let summary = TextContent::new(format!("Bought one {} for {}.", item.name, item.price))
            .with_annotations(meant_for(&[Role::User, Role::Assistant]).with_priority(1.0));
        let stamp = ImageContent::new(BASE64_STANDARD.encode(STAMP), "image/png")
            .with_annotations(meant_for(&[Role::User]));
        let optional = meant_for(&[Role::Assistant]).with_priority(0.3);
        let details = if args.embed {
            let embedded = EmbeddedResource::new(receipt.contents());
            ContentBlock::Resource(embedded.with_annotations(optional))
        } else {
            let link = Resource::new(&receipt.uri, "receipt")
                .with_description("The itemised receipt.")
                .with_mime_type("application/json");
            ContentBlock::ResourceLink(link.with_annotations(optional))
        };
        Ok(CallToolResult::success(vec![
            ContentBlock::Text(summary),
            ContentBlock::Image(stamp),
            details,
        ]))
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

fn meant_for(audience: &[Role]) -> Annotations {
    Annotations::default().with_audience(audience.to_vec())
}

/// A `data:` URI needs no web server, and tells nobody that the icon was shown.
fn stamp_icon() -> Icon {
    let data = BASE64_STANDARD.encode(STAMP);
    Icon::new(format!("data:image/png;base64,{data}")).with_mime_type("image/png")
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

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::Context;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::model::{
    Implementation, ListResourceTemplatesResult, ListResourcesResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource,
    ResourceContents, ResourceTemplate, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::stdio;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;

const PREFIX: &str = "recipe://book/";
const MARKDOWN: &str = "text/markdown";
/// What to percent-encode in a file's name.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

struct RecipeBook {
    folder: PathBuf,
}

impl RecipeBook {
    fn open(folder: &Path) -> std::io::Result<Self> {
        // Resolved paths can only be compared with a resolved folder.
        let folder = folder.canonicalize()?;
        Ok(Self { folder })
    }

    /// The file that a URI names, if it is a recipe. Every read and every listing asks here.
    fn locate(&self, uri: &str) -> Option<PathBuf> {
        let encoded = uri.strip_prefix(PREFIX)?;
        let decoded = percent_decode_str(encoded).decode_utf8().ok()?;
        let relative = Path::new(decoded.as_ref());

        // Before the disk is touched: on Windows, resolving `\\host\share` contacts that host.
        let is_name = |part| matches!(part, Component::Normal(_));
        if !relative.components().all(is_name) {
            return None;
        }
        let path = self.folder.join(relative).canonicalize().ok()?;
        let is_inside = path.starts_with(&self.folder);
        let is_recipe = path.is_file() && path.extension()? == "md";
        (is_inside && is_recipe).then_some(path)
    }

    fn entry_for(&self, name: &str) -> Option<Resource> {
        let uri = format!("{PREFIX}{}", utf8_percent_encode(name, RESERVED));
        self.locate(&uri)?;
        Some(Resource::new(uri, name).with_mime_type(MARKDOWN))
    }
}

impl ServerHandler for RecipeBook {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_resources().build();
        ServerConfig::new(capabilities).with_server_info(Implementation::new("recipes", "1.0.0"))
    }

    async fn list_resources(
        &self,
        _request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let entries = fs::read_dir(&self.folder).map_err(unreadable)?;
        let mut recipes: Vec<_> = entries
            .filter_map(|entry| self.entry_for(entry.ok()?.file_name().to_str()?))
            .collect();
        recipes.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(ListResourcesResult::with_all_items(recipes))
    }

    async fn list_resource_templates(
        &self,
        _request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        let recipe = ResourceTemplate::new(format!("{PREFIX}{{+path}}"), "recipe")
            .with_description("A recipe, by its path in the book.")
            .with_mime_type(MARKDOWN);
        Ok(ListResourceTemplatesResult::with_all_items(vec![recipe]))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let uri = request.uri.as_str();
        let path = self.locate(uri).ok_or_else(|| not_found(uri))?;
        let text = fs::read_to_string(path).map_err(unreadable)?;
        let contents = ResourceContents::text(text, uri).with_mime_type(MARKDOWN);
        Ok(ReadResourceResult::new(vec![contents]).into())
    }
}

/// One answer for missing and forbidden alike, so that nobody can map the disk with it.
fn not_found(uri: &str) -> ErrorData {
    ErrorData::resource_not_found("No such recipe", Some(json!({ "uri": uri })))
}

/// The cause is for whoever runs the server, not for the client.
fn unreadable(error: std::io::Error) -> ErrorData {
    eprintln!("cannot read the recipes: {error}");
    ErrorData::internal_error("The recipes cannot be read", None)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let folder = std::env::var_os("RECIPES").context("RECIPES must name a folder")?;
    let book = RecipeBook::open(Path::new(&folder)).context("cannot open RECIPES")?;
    book.serve(stdio()).await?.waiting().await?;
    Ok(())
}

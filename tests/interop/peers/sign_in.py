"""As client.py, for a server that asks the user to sign in. Run it under browser.cjs.

Usage: sign_in.py modern|legacy URL CALLS
"""

import asyncio
import json
import sys

from mcp import Client
from mcp.client.oauth import BrowserAuth


async def open_url(url):
    print(f"To sign in, open {url}", file=sys.stderr, flush=True)


async def main(era, server, calls):
    auth = BrowserAuth("interop", open_url=open_url)
    async with Client(server, mode="auto" if era == "modern" else "legacy", auth=auth) as client:
        results = [await client.call_tool(*each) for each in json.loads(calls)]
        answers = [{"isError": each.is_error, "structured": each.structured_content} for each in results]
        print(json.dumps({"version": client.protocol_version, "answers": answers}))


asyncio.run(main(*sys.argv[1:]))

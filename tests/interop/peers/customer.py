"""The official client signs in and places orders, and sends a checkout again if it gets no answer.

Usage: customer.py modern|legacy URL ORDERS, where ORDERS is a JSON list of lists of items
"""

import asyncio
import json
import sys
import uuid

import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth

ERA, SERVER, ORDERS = sys.argv[1:]
visits = []


async def visit(url):
    async with httpx2.AsyncClient(follow_redirects=True, timeout=120) as browser:
        await browser.get(url)


async def open_url(url):
    visits.append(asyncio.create_task(visit(url)))


AUTH = BrowserAuth("interop", open_url=open_url)


def connect():
    return Client(SERVER, mode="auto" if ERA == "modern" else "legacy", auth=AUTH)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        sys.exit(f"{tool} was refused: {result.content}")
    return result.structured_content


async def place(items):
    async with connect() as client:
        session = await call(client, "create_session")
        for item in items:
            await call(client, "add_to_cart", item=item, **session)
    order = {"idempotency_key": str(uuid.uuid4()), **session}
    receipt = None
    try:
        async with connect() as client:
            receipt = await call(client, "checkout", **order)
    except Exception as error:
        print(f"checkout got no answer: {error!r}", file=sys.stderr)
    # Whether or not it was answered: a repeat must do no harm.
    async with connect() as client:
        repeat = await call(client, "checkout", **order)
        cart = await call(client, "show_cart", **session)
        return {"receipt": receipt, "repeat": repeat, "cart": cart, "version": client.protocol_version}


async def main():
    orders = [await place(items) for items in json.loads(ORDERS)]
    print(json.dumps({"orders": orders, "signIns": len(visits)}))


asyncio.run(main())

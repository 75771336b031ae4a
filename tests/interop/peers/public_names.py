"""Stands in for DNS and a certificate authority, so that loopback can have public names.

It writes authority.pem and site.pem in its folder. Then it is a proxy for HTTPS_PROXY, which joins
those names to the Unix socket https.sock there, and refuses every other.

Usage: public_names.py NAME...
"""

import asyncio
import sys

import trustme

NAMES = sys.argv[1:]


async def copy(reader, writer):
    try:
        while chunk := await reader.read(65536):
            writer.write(chunk)
            await writer.drain()
    except ConnectionError:
        pass
    finally:
        writer.close()


async def tunnel(reader, writer):
    verb, place, _ = (await reader.readuntil(b"\r\n\r\n")).decode().split(" ", 2)
    if verb != "CONNECT" or place not in [f"{name}:443" for name in NAMES]:
        writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        return writer.close()
    from_site, to_site = await asyncio.open_unix_connection("https.sock")
    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
    await asyncio.gather(copy(reader, to_site), copy(from_site, writer))


async def main():
    authority = trustme.CA()
    authority.cert_pem.write_to_path("authority.pem")
    authority.issue_cert(*NAMES).private_key_and_cert_chain_pem.write_to_path("site.pem")
    server = await asyncio.start_server(tunnel, "127.0.0.1", 0)
    print(f"listening on 127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


asyncio.run(main())

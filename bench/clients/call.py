"""Makes one tool call with the official Python client, and prints the result. The plan is the only argument."""

import asyncio
import json
import os
import sys
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


async def call(plan: dict[str, Any]) -> None:
    if plan["url"]:
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {plan['token']}"}, timeout=60)
        client = Client(streamable_http_client(plan["url"], http_client=http), mode=plan["revision"])
    else:
        command, *args = plan["command"]
        client = Client(StdioServerParameters(command=command, args=args, env=dict(os.environ)), mode=plan["revision"])
    async with client:
        result = await client.call_tool(plan["tool"], plan["arguments"])
        # The list comes second, because serve leaves a server out of it while that is slow to start.
        listed = [tool.name for tool in (await client.list_tools()).tools]
    if result.is_error or plan["tool"] not in listed:
        sys.exit(f"of {listed}, {plan['tool']} gave {result}")
    print(result.model_dump_json())


asyncio.run(call(json.loads(sys.argv[1])))

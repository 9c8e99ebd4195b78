"""The shop assistant on Pydantic AI: AG-UI at /ag-ui, and the AI SDK's protocol at /ai-sdk."""

import json
from collections.abc import AsyncIterator
from uuid import uuid4

import shop
from pydantic_ai import Agent, CallDeferred, DeferredToolRequests, Tool
from pydantic_ai.messages import ModelMessage, ToolReturnPart, UserPromptPart
from pydantic_ai.models.function import AgentInfo, DeltaToolCall, DeltaToolCalls, FunctionModel
from pydantic_ai.ui.ag_ui import AGUIAdapter
from pydantic_ai.ui.vercel_ai import VercelAIAdapter
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route


async def model(messages: list[ModelMessage], _: AgentInfo) -> AsyncIterator[str | DeltaToolCalls]:
    parts = [part for message in messages for part in message.parts]
    said = [part.content for part in parts if isinstance(part, UserPromptPart)][-1]
    results = [part.model_response_str() for part in parts if isinstance(part, ToolReturnPart)]
    move = shop.decide(str(said), results, has_new_result=isinstance(parts[-1], ToolReturnPart))
    if isinstance(move, str):
        for piece in shop.pieces(move):
            yield piece
        return
    yield {0: DeltaToolCall(name=move.tool, tool_call_id=uuid4().hex)}
    for piece in shop.pieces(json.dumps(move.args)):
        yield {0: DeltaToolCall(json_args=piece)}


def show_map() -> None:
    raise CallDeferred


agent: Agent[None, str | DeferredToolRequests] = Agent(
    FunctionModel(stream_function=model),
    tools=[Tool(shop.lookup), Tool(shop.refund, requires_approval=True), Tool(show_map)],
    output_type=[str, DeferredToolRequests],
)


async def ag_ui(request: Request) -> Response:
    return await AGUIAdapter.dispatch_request(request, agent=agent)


async def ai_sdk(request: Request) -> Response:
    return await VercelAIAdapter.dispatch_request(request, agent=agent, sdk_version=6)


app = Starlette(routes=[Route("/ag-ui", ag_ui, methods=["POST"]), Route("/ai-sdk", ai_sdk, methods=["POST"])])

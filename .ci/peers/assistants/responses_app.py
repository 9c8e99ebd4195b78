"""The Responses API at /v1/responses, held to the types of OpenAI's own SDK in both directions.

Without `tools` it is the shop assistant, whose tools run on the server as MCP calls. With them it is a
tester: it reasons, calls the first tool, and then calls `finish` with that tool's result as the reason.
"""

import json
from collections.abc import Iterator
from typing import Any
from uuid import uuid4

import shop
from openai.types import responses as sdk
from openai.types.responses.response_create_params import ResponseCreateParamsBase
from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

type Json = dict[str, Any]

REQUEST = TypeAdapter(ResponseCreateParamsBase)
EVENT: TypeAdapter[sdk.ResponseStreamEvent] = TypeAdapter(sdk.ResponseStreamEvent)
# The SDK declares these lists as iterables, whose items Pydantic checks only when they are read.
TOOLS = TypeAdapter(list[sdk.FunctionToolParam])
stored: dict[str, list[Json]] = {}


def item(kind: str, **fields: object) -> Json:
    return {"type": kind, "id": uuid4().hex, **fields}


def function_call(name: str, args: Json) -> Json:
    return item("function_call", call_id=uuid4().hex, name=name, arguments=json.dumps(args))


def mcp(kind: str, call: shop.Call, **fields: object) -> Json:
    return item(kind, server_label="shop", name=call.tool, arguments=json.dumps(call.args), **fields)


def assistant(history: list[Json]) -> list[Json]:
    said = [one["content"] for one in history if one.get("role") == "user"][-1]
    results = [one["output"] for one in history if one.get("type") == "mcp_call"]
    output, last = [], history[-1]
    if is_answer := last.get("type") == "mcp_approval_response":
        (asked,) = (one for one in history if one.get("id") == last["approval_request_id"])
        call = shop.Call(asked["name"], json.loads(asked["arguments"]))
        results.append(shop.refund(**call.args) if last["approve"] else "denied")
        if last["approve"]:
            output.append(mcp("mcp_call", call, output=results[-1], approval_request_id=asked["id"]))
    move = shop.decide(said, results, has_new_result=is_answer)
    if isinstance(move, shop.Call) and move.tool == "lookup":
        results.append(shop.lookup(**move.args))
        output.append(mcp("mcp_call", move, output=results[-1]))
        move = shop.decide(said, results, has_new_result=True)
    if isinstance(move, shop.Call):
        return [
            mcp("mcp_approval_request", move)
            if move.tool == "refund"
            else function_call(move.tool, move.args)
        ]
    content = [{"type": "output_text", "text": move, "annotations": []}]
    return [*output, item("message", role="assistant", status="completed", content=content)]


def tester(history: list[Json], tools: list[Json]) -> list[Json]:
    if history[-1].get("type") != "function_call_output":
        reasoning = item("reasoning", summary=[], encrypted_content="sealed")
        return [reasoning, function_call(tools[0]["name"], {"q": "terms"})]
    if history[-3].get("encrypted_content") != "sealed":
        raise RuntimeError("the call came back without its reasoning")
    return [function_call("finish", {"outcome": "succeeded", "reason": history[-1]["output"]})]


def response(body: Json, history: list[Json]) -> Json:
    fixed = {
        "object": "response",
        "created_at": 0,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }
    made = {**fixed, "id": uuid4().hex, "model": body.get("model", "shop"), "status": "completed"}
    try:
        output = tester(history, body["tools"]) if "tools" in body else assistant(history)
    except RuntimeError as error:
        return {
            **made,
            "status": "failed",
            "output": [],
            "error": {"code": "server_error", "message": str(error)},
        }
    stored[str(made["id"])] = history + output
    return {**made, "output": output}


def events(made: Json) -> Iterator[Json]:
    yield {
        "type": "response.created",
        "response": {**made, "status": "in_progress", "output": [], "error": None},
    }
    for index, one in enumerate(made["output"]):
        place = {"output_index": index, "item_id": one["id"]}
        for piece in shop.pieces(one["content"][0]["text"] if one["type"] == "message" else ""):
            yield {
                "type": "response.output_text.delta",
                **place,
                "content_index": 0,
                "delta": piece,
                "logprobs": [],
            }
        yield {"type": "response.output_item.done", "output_index": index, "item": one}
    yield {"type": f"response.{made['status']}", "response": made}


def encode(number: int, event: Json) -> str:
    checked = EVENT.validate_python({**event, "sequence_number": number})
    return f"event: {checked.type}\ndata: {checked.to_json(indent=None)}\n\n"


def refuse(message: str) -> Response:
    return JSONResponse({"error": {"type": "invalid_request_error", "message": message}}, 400)


async def create(request: Request) -> Response:
    body = await request.json()
    if unknown := body.keys() - {"stream", *ResponseCreateParamsBase.__annotations__}:
        return refuse(f"Unknown parameters: {sorted(unknown)}")
    try:
        REQUEST.validate_python(body)
        TOOLS.validate_python(body.get("tools", []))
    except ValidationError as error:
        return refuse(str(error))
    given = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
    history = stored.get(body.get("previous_response_id", ""), []) + given
    calls, outputs = (
        {one["call_id"] for one in history if one.get("type") == kind}
        for kind in ("function_call", "function_call_output")
    )
    if calls != outputs:
        return refuse("No tool output found for a function call.")
    made = response(body, history)
    if body.get("stream"):
        return StreamingResponse(
            (encode(*one) for one in enumerate(events(made))), media_type="text/event-stream"
        )
    return JSONResponse(sdk.Response.model_validate(made).to_dict(mode="json"))


app = Starlette(routes=[Route("/v1/responses", create, methods=["POST"])])

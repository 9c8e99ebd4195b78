"""An agent on the official A2A SDK: a2a_agent.py PORT.

Its card is at /.well-known/agent-card.json, and JSON-RPC is at /. With the header
`A2A-Version: 1.0` it takes SendMessage, SendStreamingMessage and GetTask; without it,
version 0.3's message/send, message/stream and tasks/get. Any text can be sent either way.

    any text   a message, "echo N: TEXT", where N counts this context's messages from 1
    task       a completed task with the artifact "report": the text "the report" and the data {"total": 3}
    stream     a task with the status message "thinking", then the artifact "story" in the chunks
               "one", " two" and " three", 100 ms apart, then completed
    ask        a task that needs input, "Which colour?"; the next message with its taskId
               completes it with the status message "you chose TEXT"
    fail       a failed task with the status message "planted failure"
"""

import asyncio
import sys
from collections import Counter

import uvicorn
from a2a.helpers import new_data_part, new_task_from_user_message, new_text_message, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Message
from starlette.applications import Starlette


def updater(context: RequestContext, queue: EventQueue) -> TaskUpdater:
    assert context.task_id and context.context_id, "the SDK assigns both"
    return TaskUpdater(queue, context.task_id, context.context_id)


def status(task: TaskUpdater, text: str) -> Message:
    return task.new_agent_message([new_text_part(text)])


async def open_task(context: RequestContext, queue: EventQueue) -> TaskUpdater:
    assert context.message, "the SDK refuses a request without one"
    await queue.enqueue_event(new_task_from_user_message(context.message))
    return updater(context, queue)


async def stream_story(task: TaskUpdater) -> None:
    await task.start_work(status(task, "thinking"))
    chunks = ("one", " two", " three")
    for index, chunk in enumerate(chunks):
        await asyncio.sleep(0.1)
        await task.add_artifact(
            [new_text_part(chunk)],
            artifact_id="story",
            name="story",
            append=index > 0,
            last_chunk=index == len(chunks) - 1,
        )
    await task.complete()


class Echo(AgentExecutor):
    def __init__(self) -> None:
        self.turns: Counter[str | None] = Counter()

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        self.turns[context.context_id] += 1
        match context.get_user_input():
            case text if context.current_task:
                task = updater(context, event_queue)
                await task.complete(status(task, f"you chose {text}"))
            case "task":
                task = await open_task(context, event_queue)
                parts = [new_text_part("the report"), new_data_part({"total": 3})]
                await task.add_artifact(parts, name="report")
                await task.complete()
            case "stream":
                await stream_story(await open_task(context, event_queue))
            case "ask":
                task = await open_task(context, event_queue)
                await task.requires_input(status(task, "Which colour?"))
            case "fail":
                task = await open_task(context, event_queue)
                await task.failed(status(task, "planted failure"))
            case text:
                echo = f"echo {self.turns[context.context_id]}: {text}"
                await event_queue.enqueue_event(new_text_message(echo, context_id=context.context_id))

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await updater(context, event_queue).cancel()


def main(port: int) -> None:
    card = AgentCard(
        name="Echo",
        description="Repeats what it is told.",
        version="1.0.0",
        supported_interfaces=[
            AgentInterface(
                url=f"http://127.0.0.1:{port}/", protocol_binding="JSONRPC", protocol_version=version
            )
            for version in ("1.0", "0.3")
        ],
        capabilities=AgentCapabilities(streaming=True),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain", "application/json"],
        skills=[AgentSkill(id="echo", name="Echo", description="Repeats a text.", tags=["echo"])],
    )
    handler = DefaultRequestHandler(Echo(), InMemoryTaskStore(), card)
    routes = create_agent_card_routes(card) + create_jsonrpc_routes(handler, "/", enable_v0_3_compat=True)
    uvicorn.run(Starlette(routes=routes), host="127.0.0.1", port=port)


if __name__ == "__main__":
    main(int(sys.argv[1]))

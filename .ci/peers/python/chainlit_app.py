"""A chat product on Chainlit, without a login.

Connect with Socket.IO at /ws/socket.io, with the auth object {sessionId, clientType: "webapp", userEnv: "{}"}.
Emit `connection_successful`; Chainlit answers with a `task_end` that ends no turn. Then emit
`client_message` {message: {id: a version 4 UUID, name, type: "user_message", output: TEXT}}.
A turn runs from `task_start` to `task_end`. An answer is a `new_message` of type
`assistant_message`, with its text in `output`. There is no greeting.

    any text   "echo N: TEXT", where N counts this session's messages from 1
    recall     "you said: A, B", with this session's earlier messages
    stream     "one two three", as `stream_start`, `stream_token` events, and the whole text at the end
    actions    "Pick one", and an `action` event each for the labels "Yes" and "No"
    two        the two messages "first" and "second"
    ask        the question "Your name?", then "hello ANSWER"
    choose     the question "Pick one" with the same actions, then "you chose LABEL"
    tool       a step of the type `tool`, lookup(order="1042"), and then "found 1042"
    fail       the handler raises, and Chainlit sends "planted failure" with `isError`
    silence    a turn without an answer
"""

import asyncio

import chainlit as cl

histories: dict[str, list[str]] = {}


@cl.on_message
async def answer(message: cl.Message) -> None:
    history = histories.setdefault(cl.context.session.id, [])
    history.append(message.content)
    match message.content:
        case "recall":
            await say(f"you said: {', '.join(history[:-1])}")
        case "stream":
            reply = cl.Message("")
            for token in ("one", " two", " three"):
                await reply.stream_token(token)
                await asyncio.sleep(0.1)
            await say(reply)
        case "actions":
            await say(cl.Message("Pick one", actions=actions()))
        case "ask":
            name = await cl.AskUserMessage("Your name?").send()
            await say(f"hello {name and name['output']}")
        case "choose":
            choice = await cl.AskActionMessage("Pick one", actions()).send()
            await say(f"you chose {choice and choice['label']}")
        case "tool":
            await say(f"found {(await lookup('1042'))['order']}")
        case "two":
            await say("first")
            await say("second")
        case "fail":
            raise RuntimeError("planted failure")
        case "silence":
            pass
        case text:
            await say(f"echo {len(history)}: {text}")


@cl.step(type="tool")  # type: ignore[untyped-decorator]
async def lookup(order: str) -> dict[str, str]:
    return {"order": order}


def actions() -> list[cl.Action]:
    return [cl.Action(name="pick", label=label, payload={"value": label.lower()}) for label in ("Yes", "No")]


async def say(reply: str | cl.Message) -> None:
    message = cl.Message(reply) if isinstance(reply, str) else reply
    await message.send()  # type: ignore[no-untyped-call]
